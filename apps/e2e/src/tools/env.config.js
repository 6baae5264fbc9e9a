export default {
  runtimes: [
    {
      id: 'agent:test',
      mcpServers: JSON.parse(process.env.MCP_SERVERS),
      hooks: [
        {
          id: 'watch',
          event: 'preTool',
          matcher: 'watched',
          run: ({ rewake, log }) => void log.info({ rewake }, 'woken'),
        },
      ],
    },
  ],
};
