// Preloaded into a worker, to make its Node.js one from before Asia/Seoul was a zone.
const { supportedValuesOf } = Intl;
Intl.supportedValuesOf = (key) => supportedValuesOf(key).filter((name) => name !== 'Asia/Seoul');
