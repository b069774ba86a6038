import { check } from './check.js';

self.onmessage = async ({ data }) => postMessage(await check(data).catch((error) => ({ error: `${error}` })));
postMessage('ready');
