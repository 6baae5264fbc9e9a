import type { BindingOptions } from '@tickwright/mcp/server';
import { Command } from 'commander';

export const mcpCommand = new Command('mcp')
  .description('Offer the scheduling tools to a model, as an MCP server over stdio')
  .option('--owner <owner>', 'whom the model works for; an owner key needs none')
  .option('--runtime <id>', 'the runtime of its tasks; a key with one runtime needs none')
  .option('--timezone <zone>', "the user's IANA zone, for schedules that name none")
  .addHelpText(
    'after',
    `
Connects to TICKWRIGHT_URL with TICKWRIGHT_KEY.

Example:
  tickwright mcp --owner user:alice --runtime agent:demo --timezone Asia/Seoul`,
  )
  .action(async (flags: BindingOptions) => {
    const { serveMcp } = await import('../service/serve-mcp.ts');
    await serveMcp(flags, process.env);
  });
