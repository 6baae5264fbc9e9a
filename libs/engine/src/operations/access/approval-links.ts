import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { publicAddress } from '@tickwright/core';
import { keepLinkSecret, loadApproval, partitionOfId } from '@tickwright/state';
import type { Store } from '../../store/store.ts';

// A link's token is the approval's id, the approver's place in its list, and a signature. Each approval has a secret
// of its own, so workers and API nodes need share none, and the links cannot outlive the record.

export const APPROVAL_LINK_PATH = '/approve';

const TOKEN = /^(?<id>\w{1,40})-(?<place>0|[1-9]\d{0,3})-(?<signature>[0-9a-f]{64})$/;

export interface LinkHolder {
  approvalId: string;
  approver: string;
}

function sign(secret: string, approver: string): Buffer {
  return createHmac('sha256', secret).update(approver).digest();
}

/** By approver, and the same each time. Undefined once the approval has ended. */
export async function approvalLinks(store: Store, id: string): Promise<Record<string, string> | undefined> {
  const approval = await store.commitTo(id, keepLinkSecret, {
    id,
    secret: randomBytes(24).toString('base64url'),
  });
  if (!approval) return undefined;
  const links = approval.approvers.map((approver, place) => {
    const token = `${id}-${place}-${sign(approval.linkSecret, approver).toString('hex')}`;
    return [approver, publicAddress(store.settings, `${APPROVAL_LINK_PATH}/${token}`)] as const;
  });
  return Object.fromEntries(links);
}

export async function holderOfLink(store: Store, token: string): Promise<LinkHolder | undefined> {
  const { id = '', place, signature = '' } = TOKEN.exec(token)?.groups ?? {};
  if (!store.holds('approval', id)) return undefined;
  const approval = await store.view(partitionOfId(id), (reader) => loadApproval(reader, id));
  const approver = approval?.approvers[Number(place)];
  if (approver === undefined || approval?.linkSecret === undefined) return undefined;
  const isSigned = timingSafeEqual(sign(approval.linkSecret, approver), Buffer.from(signature, 'hex'));
  return isSigned ? { approvalId: id, approver } : undefined;
}
