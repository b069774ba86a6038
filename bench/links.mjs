// The simulated links to a host that is laid out like the Hub.
export const HUB_LINKS = {
  '100 ms, 110 MB/s': { latency: 100, linkBytesPerSecond: 110e6 },
  '300 ms, 110 MB/s, 25 MB/s a connection': { latency: 300, linkBytesPerSecond: 110e6, bytesPerSecond: 25e6 },
};
