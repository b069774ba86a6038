import { check } from '../../../check.js';

export async function GET(request) {
  return Response.json(await check(new URL(request.url).search).catch((error) => ({ error: `${error}` })));
}
