import {
  type JsonObject,
  type Operation,
  type Operations,
  type Page,
  type Tickwright,
  clearTaskFields,
  operations,
  overlayTaskFields,
  pathParamsOf,
} from '@tickwright/core';
import { Command } from 'commander';
import type { z } from 'zod';
import { type Columns, table } from '../output/table.ts';
import { addFlags, parseCount, parseJsonObject } from './flags.ts';
import { addExamples } from './help.ts';
import { gather } from './pages.ts';
import type { Session, View } from './session.ts';

type Method = (...args: unknown[]) => Promise<unknown>;
type Output<Op> = Op extends Operation ? z.output<Op['output']> : never;
type ItemOf<Op> = Output<Op> extends Page<infer Item> ? Item : never;

interface Naming {
  /** What follows `tickwright`. */
  examples: string[];
  /** Default: the operation's own name. */
  name?: string;
  /** Names the id in the path. */
  argument?: string;
}

interface Spec<Result> extends Naming {
  view: View<Result>;
  /** Takes the input from an argument in JSON, or from a file, too. */
  takesFile?: true;
  /** Adds flags that the operation does not have, and gives the fields that they stand for. */
  extend?: (command: Command) => (flags: JsonObject) => JsonObject;
  /** Goes on from the reply, and gives what to show instead. */
  follow?: (result: Result, client: Tickwright, flags: JsonObject) => Promise<Result>;
}

/** A command's call to its operation, as its arguments and flags ask for it. */
interface Invocation {
  flags: JsonObject;
  input: JsonObject;
  client: Tickwright;
  call: (input: JsonObject) => Promise<unknown>;
}

const SHOWN_BY_DEFAULT = 50;

/** Makes commands of a group of operations: path parameters become arguments, and input fields flags. */
export class OperationCommands<Group extends keyof Operations> {
  constructor(
    private readonly parent: Command,
    private readonly session: Session,
    private readonly group: Group,
  ) {}

  add<Name extends keyof Operations[Group] & string>(
    name: Name,
    spec: Spec<Output<Operations[Group][Name]>>,
  ): void {
    type Result = Output<Operations[Group][Name]>;
    const { command, invoke } = this.#define(name, spec);
    if (spec.takesFile)
      command
        .argument('[json]', 'The fields as one JSON object', parseJsonObject)
        .option('-f, --file <file>', 'Reads the fields from YAML or JSON; - is standard input');
    const extraOf = spec.extend?.(command);
    command.action(async () => {
      const { flags, input, client, call } = invoke();
      const given = overlayTaskFields(input, extraOf?.(flags) ?? {});
      const result = (await this.#callWithFile(flags.file as string | undefined, given, call)) as Result;
      await this.session.show((await spec.follow?.(result, client, flags)) ?? result, spec.view);
    });
  }

  addList<Name extends keyof Operations[Group] & string>(
    name: Name,
    spec: Naming & { columns: Columns<ItemOf<Operations[Group][Name]>>; isDefault?: true },
  ): void {
    type Items = Page<ItemOf<Operations[Group][Name]>>;
    const { session } = this;
    const { command, invoke, isPaged } = this.#define(name, spec);
    if (isPaged) {
      command.option('--limit <number>', 'How many to show', parseCount, SHOWN_BY_DEFAULT);
      command.option('--all', 'Shows every one').option('--cursor <text>', 'Goes on from an earlier list');
    }
    command.action(async () => {
      const { flags, input, call } = invoke();
      const range = { limit: flags.all ? Infinity : (flags.limit as number), cursor: flags.cursor as string };
      const read = (page = {}): Promise<Items> => call({ ...input, ...page }) as Promise<Items>;
      const page = await (isPaged ? gather(session.terminal, read, range) : read());
      await session.show(page, ({ items }) => (items.length > 0 ? table(items, spec.columns) : []));
      if (session.wantsJson) return;
      if (page.items.length === 0) session.terminal.note('None found.');
      if (page.nextCursor)
        session.terminal.note(`There may be more: add --all, or --cursor ${page.nextCursor}`);
    });
  }

  #define(
    name: string,
    spec: Naming & { isDefault?: true },
  ): { command: Command; invoke: () => Invocation; isPaged: boolean } {
    const operation = (operations[this.group] as Record<string, Operation>)[name] as Operation;
    const { limit, cursor, ...shape } = (operation.input as z.ZodObject).shape;

    const command = new Command(spec.name ?? name).description(operation.summary);
    this.parent.addCommand(command, { isDefault: spec.isDefault });
    addExamples(command, ...spec.examples);
    const params = pathParamsOf(operation);
    for (const param of params) command.argument(`<${spec.argument ?? param}>`);
    const inputOf = addFlags(command, shape);
    const mayActFor = operation.roles.includes('owner') || operation.roles.includes('service');
    const actsFor = mayActFor && !shape.owner && !params.includes('owner');
    if (actsFor) command.option('--owner <text>', 'Acts for this owner, with an admin or service key');

    const invoke = (): Invocation => {
      const flags = command.opts();
      const client = this.session.client(actsFor ? (flags.owner as string | undefined) : undefined);
      const method = (client[this.group] as Record<string, Method>)[name] as Method;
      const ids = command.args.slice(0, params.length);
      const input = overlayTaskFields(
        (command.processedArgs[params.length] ?? {}) as JsonObject,
        inputOf(flags),
      );
      const unset = (flags.unset ?? []) as string[];
      return { flags, client, input, call: (fields) => method(...ids, clearTaskFields(fields, unset)) };
    };
    return { command, invoke, isPaged: Boolean(limit && cursor) };
  }

  /** Flags go over the file's fields. A refusal of one of the file's own fields gets its line. */
  async #callWithFile(
    file: string | undefined,
    given: JsonObject,
    call: Invocation['call'],
  ): Promise<unknown> {
    if (file === undefined) return call(given);
    const { readDocument } = await import('../files/document.ts');
    const document = await readDocument(file, this.session.surroundings.stdin);
    return call(overlayTaskFields(document.value, given)).catch((error: unknown) => {
      throw document.locate(error, Object.keys(given));
    });
  }
}
