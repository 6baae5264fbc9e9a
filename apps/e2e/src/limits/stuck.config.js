const slow = { concurrency: 1, run: (_, { log }) => new Promise(() => log.info('stuck')) };

export default { runtimes: [{ id: 'agent:test', tools: { slow } }] };
