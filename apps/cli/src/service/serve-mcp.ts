import { createClient } from '@tickwright/client';
import { type BindingOptions, type OptionNames, bind, serveOverStdio } from '@tickwright/mcp/server';
import { describeFailure } from '../describe-failure.ts';
import type { Env } from '../read-variable.ts';

const FLAGS: OptionNames = { owner: '--owner', runtime: '--runtime', timezone: '--timezone' };

/** Standard output belongs to the protocol, so there is no logger here. */
export async function serveMcp(flags: BindingOptions, env: Env): Promise<void> {
  if (!env.TICKWRIGHT_KEY?.trim()) {
    throw new Error("TICKWRIGHT_KEY is not set; give it an API key in the MCP client's env for this server");
  }
  const binding = await bind(createClient(), flags, FLAGS);
  serveOverStdio(binding, (error) => process.stderr.write(`error: ${describeFailure(error, env)}\n`));
}
