import { quote } from '../errors.ts';
import { nameSchema } from '../input/text.ts';

export const SYSTEM_OWNER = 'system:system';

const OWNER = /^(user|group|service|system):\S(.*\S)?$/i;

export const ownerSchema = nameSchema(200)
  .regex(OWNER, {
    error: (issue) =>
      `${quote(issue.input)} is not an owner; write TYPE:id, such as "user:alice", with type user, group, service or system`,
  })
  .overwrite((owner) => owner.replace(/^[a-z]+:/i, (type) => type.toLowerCase()))
  .describe('TYPE:id, such as user:alice');

export const runtimeIdSchema = nameSchema(200)
  .regex(/^agent:[^\s:]+(:\S+)?$/, {
    error: (issue) =>
      `${quote(issue.input)} is not a runtime id; write "agent:<name>" or "agent:<name>:<discriminator>"`,
  })
  .describe('agent:<name> or agent:<name>:<discriminator>');

/** `agent:news:ws-7` uses the tools of `agent:news`, with the discriminator `ws-7`. */
export function splitRuntimeId(id: string): { base: string; discriminator?: string } {
  const colon = id.indexOf(':', 'agent:'.length);
  return colon < 0 ? { base: id } : { base: id.slice(0, colon), discriminator: id.slice(colon + 1) };
}
