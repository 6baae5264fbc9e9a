import {
  type Command,
  type Read,
  type ReadResult,
  type Reply,
  STRINGS,
  TABLE_COMMANDS,
  type TableKind,
  commandsOf,
  headOf,
} from './commands.ts';

/**
 * What has been read from a store so far. Asked for anything else, it answers as if there were nothing and notes the
 * question. Its owner then makes that read, and runs the rule again. So a rule is plain synchronous code, and reads
 * that do not depend on each other share a round trip.
 */
export class Snapshot {
  /** Whether a transaction may assume a value. After a conflict it does not, since the assumption may be what failed. */
  readonly trusts: boolean;
  readonly #values = new Map<string, Map<string, string | null>>();
  readonly #replies = new Map<string, Reply>();
  readonly #wantedValues = new Map<string, { kind: TableKind; names: Set<string> }>();
  readonly #wantedReplies = new Map<string, Command>();
  hasRead = false;
  #ids = { first: 0, count: 0 };
  #idsWanted = 0;
  /** An estimate until the first read, and fixed from then on, so that a question about the present stays the same. */
  now: number;
  /** How many questions had no answer. */
  misses = 0;

  constructor(now: number, { trusts = true } = {}) {
    this.now = now;
    this.trusts = trusts;
  }

  /** Undefined if it has not been read, and null if there is none. */
  known(key: string, name: string): string | null | undefined {
    return this.#values.get(key)?.get(name);
  }

  want(kind: TableKind, key: string, name: string): void {
    this.misses += 1;
    const wanted = this.#wantedValues.get(key);
    if (wanted) wanted.names.add(name);
    else this.#wantedValues.set(key, { kind, names: new Set([name]) });
  }

  /** `id` is the command's words, joined. */
  reply(id: string, command: Command): Reply {
    const reply = this.#replies.get(id);
    if (reply !== undefined) return reply;
    this.misses += 1;
    this.#wantedReplies.set(id, command);
    return null;
  }

  /** The microsecond for a rule's nth new id. */
  micros(index: number): number {
    if (index >= this.#ids.count) {
      this.misses += 1;
      this.#idsWanted = 2 * (index + 1);
    }
    return this.#ids.first + index;
  }

  /** The read that answers the open questions, and where its result goes. The first also reserves `spareIds`. */
  nextRead(spareIds: number): { read: Read; accept: (result: ReadResult) => void } {
    const lookUps = [...this.#wantedValues].flatMap(([key, { kind, names }]) =>
      commandsOf(headOf(TABLE_COMMANDS[kind].read, key), [...names]).map((command) => ({ key, command })),
    );
    const others = [...this.#wantedReplies];
    const ids = Math.max(this.#idsWanted, this.hasRead ? 0 : spareIds);
    this.#wantedValues.clear();
    this.#wantedReplies.clear();
    this.#idsWanted = this.misses = 0;

    const accept = ({ now, firstId, replies }: ReadResult): void => {
      if (!this.hasRead) this.now = now;
      this.hasRead = true;
      if (ids > 0) this.#ids = { first: firstId, count: ids };
      lookUps.forEach(({ key, command }, index) => {
        const [table, skipped] = [this.#tableOf(key), key === STRINGS ? 1 : 2];
        (replies[index] as (string | null)[]).forEach((value, at) =>
          table.set(command[skipped + at] ?? '', value),
        );
      });
      others.forEach(([id], index) => this.#replies.set(id, replies[lookUps.length + index] ?? null));
    };
    const commands = [...lookUps.map(({ command }) => command), ...others.map(([, command]) => command)];
    return { read: { commands, ids }, accept };
  }

  #tableOf(key: string): Map<string, string | null> {
    let table = this.#values.get(key);
    if (!table) this.#values.set(key, (table = new Map<string, string | null>()));
    return table;
  }
}
