import { race } from '../timing.mjs';
import { fresh, ours, tensorsOf, usual } from './loaders.mjs';

addEventListener('message', async ({ data: url }) => {
  const tensors = await tensorsOf(url);
  postMessage(await race({ ours: () => ours(url), peer: () => usual(fresh(url), tensors) }));
});
postMessage('ready');
