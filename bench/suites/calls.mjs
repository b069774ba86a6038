// The fixed cost of each small call.
import { quantizedModel, serve } from '../models.mjs';
import { table } from '../report.mjs';

export default async function (session) {
  const rows = await session.call('calls', 'time', serve(session, 'model.gguf', quantizedModel()));
  table('One small call (tensors of 4 Ki values or fewer)', ['Call', 'µs'], rows);
}
