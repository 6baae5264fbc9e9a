import { splitRuntimeId } from '@tickwright/core';
import {
  type Outcome,
  type Parked,
  type Permits,
  type StepPath,
  type ToolLimit,
  UNTIL_WOKEN,
  type WaitKind,
} from '@tickwright/runtime';
import { type Permit, type Rule, returnPermit, stopWaiting, takePermit } from '@tickwright/state';
import { changeLimit, ownerLimitId, toolLimitId } from '../operations/limits.ts';
import type { Store } from '../store/store.ts';
import type { RunLease } from './execution-guard.ts';

const WHOLE_RUN = '';

interface Waiter {
  path: StepPath;
  /** It should ask again, and has not yet. */
  isWoken: boolean;
  onWake?: () => void;
}

function wake(waiter: Waiter | undefined): void {
  if (!waiter) return;
  waiter.isWoken = true;
  waiter.onWake?.();
}

/** A held run's dealings with limits. The run has one place in a limit's wait queue; its branches and items queue behind that here. */
export class RunPermits implements Permits {
  readonly #store: Store;
  readonly #lease: RunLease;
  readonly #waiters = new Map<string, Waiter[]>();
  /** The owner's limit, once the run has its permit. */
  #ownerLimit: string | undefined;

  constructor(store: Store, lease: RunLease) {
    this.#store = store;
    this.#lease = lease;
  }

  take(path: StepPath, tool: string, limit: ToolLimit): Promise<Parked | undefined> {
    const { runtimeId } = this.#lease;
    const rule = { pool: this.#lease.pool, runtime: splitRuntimeId(runtimeId).base, tool, ...limit };
    return this.#take(this.#idOf(tool), rule, path, 'tool_limit');
  }

  async giveBack(path: StepPath, tool: string): Promise<void> {
    await changeLimit(this.#store, returnPermit, this.#permit(this.#idOf(tool), path));
  }

  async takeForOwner(): Promise<Parked | undefined> {
    const { owner, pool } = this.#lease;
    const limit = ownerLimitId(this.#store, owner);
    const parked = await this.#take(limit, { pool, owner }, WHOLE_RUN, 'owner_limit');
    if (!parked) this.#ownerLimit = limit;
    return parked;
  }

  /** Some limit has room for this run. */
  wake(): void {
    for (const [first] of this.#waiters.values()) wake(first);
  }

  /** Whether the run should go on as soon as it has parked. */
  get isWoken(): boolean {
    return [...this.#waiters.values()].some(([first]) => first?.isWoken);
  }

  /**
   * Gives up what the run does not need after this outcome, and returns the limits at which it keeps a place.
   * It keeps its owner's permit while it waits for a tool's, or it might never have both at once.
   */
  async giveUp({ kind }: Outcome): Promise<string[] | undefined> {
    const { id, owner } = this.#lease;
    const queues = [...this.#waiters.keys()];
    const ownerLimit = this.#ownerLimit;
    if (kind === 'parked' && queues.length > 0) return ownerLimit ? [...queues, ownerLimit] : queues;
    await Promise.all(
      queues.map((limit) => changeLimit(this.#store, stopWaiting, { limit, run: id, owner })),
    );
    if (ownerLimit) await changeLimit(this.#store, returnPermit, this.#permit(ownerLimit, WHOLE_RUN));
    return undefined;
  }

  async #take(limit: string, rule: Rule, path: StepPath, reason: WaitKind): Promise<Parked | undefined> {
    const waiters = this.#waiters.get(limit) ?? [];
    this.#waiters.set(limit, waiters);
    const waiter = waiters[0]?.path === path ? waiters[0] : { path, isWoken: false };
    if (waiter !== waiters[0]) waiters.push(waiter);
    waiter.isWoken = false;

    const request = {
      ...this.#permit(limit, path),
      rule,
      run: this.#lease.id,
      owner: this.#lease.owner,
    };
    if (waiter === waiters[0] && (await changeLimit(this.#store, takePermit, request)).isGranted) {
      waiters.shift();
      if (waiters.length === 0) this.#waiters.delete(limit);
      wake(waiters[0]);
      return undefined;
    }
    const woken = new Promise<void>((resolve) => {
      waiter.onWake = resolve;
      if (waiter.isWoken) resolve();
    });
    return { kind: 'parked', until: UNTIL_WOKEN, reason, woken };
  }

  #idOf(tool: string): string {
    return toolLimitId(this.#store, splitRuntimeId(this.#lease.runtimeId).base, tool);
  }

  #permit(limit: string, path: StepPath): Permit {
    return { limit, permit: `${this.#lease.id} ${path}`, token: this.#lease.token };
  }
}
