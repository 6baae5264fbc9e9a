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
import { loadStandingApproval, loadStandingApprovalsOf, setStandingApproval } from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import type { Handlers } from '../request.ts';

const runtimeInPath = (id: string): string => parseInput(runtimeIdSchema, id, ['runtime']);

/** Read at each ask, so that a revocation holds at once. One for `agent:news` also covers `agent:news:ws-7`. */
export async function hasStandingApproval(
  store: Store,
  runtimeId: string,
  tool: string,
  owner: string,
): Promise<boolean> {
  const runtimes = [...new Set([runtimeId, splitRuntimeId(runtimeId).base])];
  const grants = runtimes.flatMap((runtime) =>
    [owner, EVERY_OWNER].map((each) => ({ runtime, tool, owner: each })),
  );
  return store.view(0, (reader) => grants.map((grant) => loadStandingApproval(reader, grant)).some(Boolean));
}

export async function listApprovalsOf(store: Store, owner: string): Promise<StandingApproval[]> {
  const records = await store.view(0, (reader) => loadStandingApprovalsOf(reader, owner));
  return records.map((json) => JSON.parse(json) as StandingApproval);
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
    const { earlier } = await store.commit(
      setStandingApproval,
      0,
      { runtime, tool, owner, record: approval },
      { once },
    );
    return earlier ? (JSON.parse(earlier) as StandingApproval) : approval;
  },

  async list({ store }, id) {
    const runtime = runtimeInPath(id);
    const records = await store.view(0, (reader) => [
      ...reader.fields(reader.keys.standingApprovals + runtime).values(),
    ]);
    return { items: records.sort().map((json) => JSON.parse(json) as StandingApproval), nextCursor: null };
  },

  async revoke({ store }, id, { tool, owner }) {
    const { earlier } = await store.commit(setStandingApproval, 0, {
      runtime: runtimeInPath(id),
      tool,
      owner,
    });
    return { revoked: earlier !== undefined };
  },
};
