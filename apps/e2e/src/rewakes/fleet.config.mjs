// Each call goes to the worker's log, where a test counts it.
function run({ rewake, log }) {
  log.info({ call: rewake }, 'hook called');
  return rewake.payload.hangIn === process.pid ? new Promise(() => {}) : { decision: 'allow' };
}

export default {
  runtimes: [
    {
      id: 'agent:test',
      hooks: [
        { id: 'check', event: 'preTool', run },
        { id: 'repeatable', event: 'preTool', idempotent: true, run },
      ],
    },
  ],
};
