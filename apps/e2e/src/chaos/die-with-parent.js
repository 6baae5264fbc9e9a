// Preloaded into each process. Its input closes when the run ends, however that happens.
process.stdin
  .on('close', () => process.kill(process.pid, 'SIGKILL'))
  .resume()
  .unref();
