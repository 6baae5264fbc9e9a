// Preloaded into each process. It ends one that passes the cap, as a container would, and reports what it measures.
const CAP = 2 ** 30;
let [longestTurn, peak, last] = [0, 0, process.cpuUsage()];

setInterval(() => {
  const { user, system } = process.cpuUsage(last);
  last = process.cpuUsage();
  longestTurn = Math.max(longestTurn, (user + system) / 1000);
  peak = Math.max(peak, process.memoryUsage.rss());
  if (process.resourceUsage().maxRSS * 1024 > CAP) process.kill(process.pid, 'SIGKILL');
}, 5).unref();

setInterval(() => {
  process.stderr.write(`${JSON.stringify({ msg: 'vitals', longestTurn, peak })}\n`);
  longestTurn = peak = 0;
}, 100).unref();
