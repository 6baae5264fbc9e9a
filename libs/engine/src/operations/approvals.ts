import {
  type Approval,
  type ApprovalLink,
  type Caller,
  type Verdict,
  actorOf,
  answerOf,
  endedApproval,
  fieldError,
  maySee,
  mayUseRuntime,
  notFound,
  quote,
  requireApprover,
  toInstant,
} from '@tickwright/core';
import {
  type StoredApproval,
  answerApproval,
  createdAtOf,
  loadApproval,
  partitionOfId,
} from '@tickwright/state';
import type { Store } from '../store/store.ts';
import { approvalLinks } from './access/approval-links.ts';
import { indexesOf, readPage } from './paging.ts';
import type { Handlers, Request } from './request.ts';

/** Undefined also when the caller is neither its approver nor allowed to see its task. */
async function readApproval(store: Store, caller: Caller, id: string): Promise<StoredApproval | undefined> {
  const approval = await store.view(partitionOfId(id), (reader) => loadApproval(reader, id));
  if (!approval) return undefined;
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
  const item = { id, verdict: status, by, ...answerOf(status, by, store.now(), comment) };
  if ((await store.commitTo(approval.run, answerApproval, item, { once })) === 'answered')
    return showApproval(caller, { ...approval, status, by });
  throw endedApproval((await requireApproval(request, id)).status);
}

async function link(request: Request, id: string, approver: string): Promise<ApprovalLink> {
  const { store, caller } = request;
  const { approvers, deadline } = await requireApproval(request, id);
  // A link is as good as an answer, so a call that acts for one owner has only that owner's say.
  if ((caller.owner ?? approver) !== approver)
    throw fieldError(
      'forbidden',
      'approver',
      `this call acts for ${caller.owner ?? ''}, and gets nobody else's link`,
    );
  if (!approvers.includes(approver)) {
    const message = `${quote(approver)} may not answer; its approvers are ${approvers.join(', ')}`;
    throw fieldError('invalid_request', 'approver', message);
  }
  const url = (await approvalLinks(store, id))?.[approver];
  if (url === undefined) throw endedApproval((await requireApproval(request, id)).status);
  return { url, approver, expiresAt: toInstant(deadline) };
}

export const approvalHandlers: Handlers<'approvals'> = {
  list({ store, caller }, input) {
    // Approvals live with their task, so an approver's may be in any partition.
    const indexes = indexesOf(store, (keys) =>
      caller.owner === undefined ? keys.approvals : keys.principalApprovals + caller.owner,
    );
    const load = async (id: string): Promise<Approval | undefined> => {
      const approval = await readApproval(store, caller, id);
      return approval?.status === 'pending' ? showApproval(caller, approval) : undefined;
    };
    return readPage(store, { kind: 'approval', indexes, load }, input);
  },
  get: async (request, id) => showApproval(request.caller, await requireApproval(request, id)),
  approve: (request, id, { comment }) => answer(request, id, 'approved', comment),
  deny: (request, id, { comment }) => answer(request, id, 'denied', comment),
  link: (request, id, { approver }) => link(request, id, approver),
};
