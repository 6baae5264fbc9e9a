import {
  type Approval,
  type ApprovalStatus,
  type Caller,
  type Verdict,
  actorOf,
  answerOf,
  endedApproval,
  maySee,
  mayUseRuntime,
  notFound,
  requireApprover,
  toInstant,
} from '@tickwright/core';
import type { Handlers, Request } from '../handler.ts';
import { createdAtOf, partitionOfId } from '../store/ids.ts';
import { readPage } from '../store/paging.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';

/** As lua/approval.lua writes it. */
interface StoredApproval {
  id: string;
  status: ApprovalStatus;
  run: string;
  task: string;
  owner: string;
  runtime: string;
  prompt: string;
  approvers: string[];
  deadline: number;
  by?: string;
}

const answerScript = defineScript<
  { id: string; status: Verdict; by: string; output: string; error?: string },
  'answered' | { refused: 'ended' }
>('answer-approval');

/** Undefined also when the caller is neither its approver nor allowed to see its task. */
async function readApproval(store: Store, caller: Caller, id: string): Promise<StoredApproval | undefined> {
  const partition = partitionOfId(id);
  const json = await store.get(partition, store.keys(partition).approval + id);
  if (json === null) return undefined;
  const approval = JSON.parse(json) as StoredApproval;
  const isListed = approval.approvers.includes(caller.owner ?? '') && mayUseRuntime(caller, approval.runtime);
  if (!isListed && !maySee(caller, approval)) return undefined;
  if (approval.status !== 'pending') return approval;
  // Its time can be up before a worker has seen to it.
  return approval.deadline > store.now() ? approval : { ...approval, status: 'timed_out' };
}

async function requireApproval({ store, caller }: Request, id: string): Promise<StoredApproval> {
  const approval = store.holds('approval', id) ? await readApproval(store, caller, id) : undefined;
  if (!approval) throw notFound('approval', id);
  return approval;
}

function showApproval(caller: Caller, approval: StoredApproval): Approval {
  const { id, status, prompt, deadline, by, owner, runtime, approvers } = approval;
  const shown = {
    id,
    status,
    prompt,
    requestedAt: toInstant(createdAtOf(id)),
    expiresAt: toInstant(deadline),
  };
  if (!maySee(caller, approval)) return shown;
  return { ...shown, answeredBy: by, approvers, owner, runtime, taskId: approval.task, runId: approval.run };
}

async function answer(request: Request, id: string, status: Verdict, comment?: string): Promise<Approval> {
  const { store, caller, once } = request;
  const approval = await requireApproval(request, id);
  requireApprover(caller, approval.approvers);
  const by = actorOf(caller);
  const item = { id, status, by, ...answerOf(status, by, store.now(), comment), once };
  if ((await store.run(answerScript, partitionOfId(id), item)) === 'answered')
    return showApproval(caller, { ...approval, status, by });
  throw endedApproval((await requireApproval(request, id)).status);
}

export const approvalHandlers: Handlers<'approvals'> = {
  list({ store, caller }, input) {
    // Approvals live with their task, so an approver's may be in any partition.
    const indexes = store.allPartitions().map((partition) => {
      const keys = store.keys(partition);
      return caller.owner === undefined ? keys.approvals : keys.principalApprovals + caller.owner;
    });
    const load = async (id: string): Promise<Approval | undefined> => {
      const approval = await readApproval(store, caller, id);
      return approval?.status === 'pending' ? showApproval(caller, approval) : undefined;
    };
    return readPage(store, { kind: 'approval', indexes, load }, input);
  },
  get: async (request, id) => showApproval(request.caller, await requireApproval(request, id)),
  approve: (request, id, { comment }) => answer(request, id, 'approved', comment),
  deny: (request, id, { comment }) => answer(request, id, 'denied', comment),
};
