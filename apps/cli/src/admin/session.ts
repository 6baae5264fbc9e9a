import { createClient } from '@tickwright/client';
import { type Tickwright, TickwrightError } from '@tickwright/core';
import { findRunningDev } from '../dev/running-dev.ts';
import { type Surroundings, Terminal } from '../output/terminal.ts';
import { type Env, read, readValueOrFile } from '../read-variable.ts';
import { EXIT } from './exit-codes.ts';

export type View<Value> = (value: Value) => string[] | Promise<string[]>;

/** One run of a command. */
export class Session {
  readonly terminal: Terminal;
  exitCode: number = EXIT.ok;
  /** From `--json`. */
  wantsJson = false;

  constructor(readonly surroundings: Surroundings) {
    this.terminal = new Terminal(surroundings);
  }

  client(owner?: string): Tickwright {
    const client = connect(this.surroundings.env);
    return owner === undefined ? client : client.as(owner);
  }

  /** The value for scripts, or its lines for people. */
  async show<Value>(value: Value, view: View<Value>): Promise<void> {
    return this.wantsJson ? this.terminal.printJson(value) : this.terminal.print(await view(value));
  }
}

/** The variables decide. What they leave open comes from a `dev` in this folder, whose key goes to no other address. */
function connect(env: Env): Tickwright {
  const given = { url: read(env, 'TICKWRIGHT_URL'), key: readValueOrFile(env, 'TICKWRIGHT_KEY') };
  const dev = given.url && given.key ? undefined : findRunningDev();
  const url = given.url ?? dev?.url;
  const key = given.key ?? (url?.replace(/\/$/, '') === dev?.url ? dev?.key : undefined);
  if (key) return createClient({ url, key });
  throw new TickwrightError(
    'unauthorized',
    'TICKWRIGHT_KEY is not set; set it and TICKWRIGHT_URL, or run this in the folder of a running "tickwright dev"',
  );
}
