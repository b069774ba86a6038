/** Sends what `work` gives, or its error, to the server that the page's query string names. */
export async function report(work) {
  const result = await work(location.search).catch((error) => ({ error: `${error}` }));
  const server = new URLSearchParams(location.search).get('report');
  await fetch(`${server}?${encodeURIComponent(JSON.stringify(result))}`);
}
