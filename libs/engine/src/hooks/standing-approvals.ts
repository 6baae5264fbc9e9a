import {
  EVERY_OWNER,
  type StandingApproval,
  actorOf,
  fieldError,
  parseInput,
  quote,
  runtimeIdSchema,
  splitRuntimeId,
  suggest,
  toInstant,
} from '@tickwright/core';
import type { Handlers } from '../handler.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';

const setScript = defineScript<
  { runtime: string; owner: string; field: string; record?: string },
  { earlier?: string }
>('set-standing-approval');

const keyOf = (store: Store, runtime: string): string => store.keys(0).standingApprovals + runtime;
const fieldOf = (tool: string, owner: string): string => JSON.stringify([tool, owner]);
const runtimeInPath = (id: string): string => parseInput(runtimeIdSchema, id, ['runtime']);

/** Read at each ask, so that a revocation holds at once. One for `agent:news` also covers `agent:news:ws-7`. */
export async function hasStandingApproval(
  store: Store,
  runtimeId: string,
  tool: string,
  owner: string,
): Promise<boolean> {
  const runtimes = [...new Set([runtimeId, splitRuntimeId(runtimeId).base])];
  const found = await Promise.all(
    runtimes.map((runtime) =>
      store.redis.hmget(keyOf(store, runtime), fieldOf(tool, owner), fieldOf(tool, EVERY_OWNER)),
    ),
  );
  return found.flat().some(Boolean);
}

export async function listApprovalsOf(store: Store, owner: string): Promise<StandingApproval[]> {
  const entries = await store.redis.smembers(store.keys(0).ownerStandingApprovals + owner);
  const records = await Promise.all(
    entries.map((entry) => {
      const [runtime = '', field = ''] = entry.split('\t');
      return store.redis.hget(keyOf(store, runtime), field);
    }),
  );
  return records.flatMap((json) => (json === null ? [] : [JSON.parse(json) as StandingApproval]));
}

export const standingApprovalHandlers: Handlers<'standingApprovals'> = {
  async grant({ store, catalogue, caller, once }, id, { tool, owner }) {
    const runtime = runtimeInPath(id);
    const tools = (await catalogue.require(runtime, caller)).tools.map(({ name }) => name);
    if (!tools.includes(tool)) {
      throw fieldError(
        'unknown_tool',
        'tool',
        `${runtime} has no tool ${quote(tool)}; ${suggest(tool, tools)}`,
      );
    }
    const approval = { runtime, tool, owner, grantedBy: actorOf(caller), grantedAt: toInstant(store.now()) };
    const item = { runtime, owner, field: fieldOf(tool, owner), record: JSON.stringify(approval), once };
    const { earlier } = await store.run(setScript, 0, item);
    return earlier ? (JSON.parse(earlier) as StandingApproval) : approval;
  },

  async list({ store }, id) {
    const records = await store.redis.hvals(keyOf(store, runtimeInPath(id)));
    return { items: records.sort().map((json) => JSON.parse(json) as StandingApproval), nextCursor: null };
  },

  async revoke({ store }, id, { tool, owner }) {
    const { earlier } = await store.run(setScript, 0, {
      runtime: runtimeInPath(id),
      owner,
      field: fieldOf(tool, owner),
    });
    return { revoked: earlier !== undefined };
  },
};
