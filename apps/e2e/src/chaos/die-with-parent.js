// Preloaded into each process. Its input closes when the run ends, however that happens.
import { isMainThread } from 'node:worker_threads';

// A worker's second thread loads this too, and has no such input.
if (isMainThread)
  process.stdin
    .on('close', () => process.kill(process.pid, 'SIGKILL'))
    .resume()
    .unref();
