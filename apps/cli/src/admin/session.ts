import type { Tickwright } from '@tickwright/core';
import { type Surroundings, Terminal } from '../output/terminal.ts';
import { connect } from './connect.ts';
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
