import { type SettingsInput, messageOf } from '@tickwright/core';
import { MemoryStore, type Queues } from '@tickwright/engine';
import type { Commit, Job, Read } from '@tickwright/state';
import { pino } from 'pino';
import { Connection, type Network } from './network.ts';
import type { Process } from './process.ts';

interface Setup {
  network: Network;
  settings: SettingsInput;
  /** Hears each error that a process logs and that no outage explains. */
  onSurprise(what: string): void;
}

const logger = pino({ level: 'silent' });

/** The store in memory, at the far end of a network. Other processes commit between its read and its commit. */
export class FaultyStore extends MemoryStore {
  readonly #network: Network;
  readonly #process: Process;
  readonly #connections: Connection[];
  /** A process knows the server's time from its last reply, so it is a little behind. */
  readonly #lag: number;

  constructor({ network, settings, onSurprise }: Setup, process: Process, retryMode: 'prompt' | 'patient') {
    super(network.server, { settings, logger }, retryMode, process, `${process.name}.${retryMode}.`);
    this.#network = network;
    this.#process = process;
    this.#lag = network.latencyOf(process);
    this.#connections = Array.from(
      { length: this.settings.partitions! },
      () => new Connection(network, process),
    );
    const reportTrouble = (what: string, error: any) => {
      if (error?.code !== 'unavailable') onSurprise(`${process.name}: ${what}: ${messageOf(error)}`);
    };
    Object.assign(this, { reportTrouble, queues: faultyQueues(this.queues, network, process) });
  }

  /** An API that cannot start is started again, which comes to the same as waiting. */
  override async ready() {
    await super.ready();
    for (const connection of this.#connections) connection.isPrompt = this.retryMode === 'prompt';
  }

  override now() {
    return super.now() - this.#lag;
  }

  protected override read(partition: number, read: Read) {
    const heldFor = this.#network.springs('read delayed') ? this.#network.longDelay() : 0;
    return this.#connections[partition]!.ask(() => super.read(partition, read), { heldFor });
  }

  protected override send(partition: number, commit: Commit) {
    const network = this.#network;
    // Most commits are of idle maintenance, where a fault would be wasted.
    const matters = commit.expects.length > 0 && commit.writes.length > 2;
    return this.#connections[partition]!.ask(() => super.send(partition, commit), {
      heldFor: matters && network.springs('commit delayed') ? network.longDelay() : 0,
      losesReply: matters && network.springs('reply to a commit lost'),
    });
  }

  override async listen(channels: string[], hear: (channel: string, message: string) => void) {
    const [network, process] = [this.#network, this.#process];
    const listener = await super.listen(channels, (channel, message) => {
      if (!network.springs('cancellation or wake-up message lost'))
        process.start(network.latencyOf(process), () => hear(channel, message));
    });
    process.onKill.push(listener.close);
    return listener;
  }
}

/** When each copy of a job reaches its queue. */
function delaysOf(network: Network, { kind }: Job) {
  if (kind !== 'work')
    return (kind === 'arm' || kind === 'set-timer') && network.springs('wake-up lost') ? [] : [0];
  if (network.springs('job lost')) return [];
  if (network.springs('job doubled')) return [0, network.longDelay()];
  return [network.springs('job delayed') ? network.longDelay() : 0];
}

function faultyQueues(queues: Queues, network: Network, process: Process): Queues {
  const { clock } = network;
  const connection = new Connection(network, process);
  return {
    ...queues,
    add: async (partition, jobs) => {
      if (jobs.length === 0) return;
      await connection.ask(() => {
        for (const job of jobs)
          for (const delay of delaysOf(network, job)) {
            if (delay === 0) void queues.add(partition, [job]);
            else clock.start(delay, () => void queues.add(partition, [job]));
          }
      });
    },
    isArmed: (lane, timetable) => connection.ask(() => queues.isArmed(lane, timetable)),
    isOnItsWay: (lane, id) => connection.ask(() => queues.isOnItsWay(lane, id)),
    consumeWork(lane) {
      const consumer = queues.consumeWork(lane);
      process.onKill.push(consumer.close);
      return {
        ...consumer,
        async next(block) {
          const job = await connection.ask(() => consumer.next(block));
          return job && { ...job, complete: (reports) => connection.ask(() => job.complete(reports)) };
        },
        renew: () => connection.ask(consumer.renew),
      };
    },
    consumeWakeUps(lane, answer) {
      const consumer = queues.consumeWakeUps(lane, async (wakeUp) => {
        const deliver = (delay: number, due = wakeUp.due) =>
          process.start(delay, () => void answer({ ...wakeUp, due }));
        if (!network.springs('wake-up lost')) deliver(network.latencyOf(process));
        if (network.springs('wake-up doubled')) deliver(network.longDelay());
        if (network.springs('wake-up early')) deliver(0, wakeUp.due + network.longDelay());
        return undefined;
      });
      process.onKill.push(consumer.abort);
      return consumer;
    },
  };
}
