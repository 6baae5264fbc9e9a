import type { Caller } from './caller.ts';
import type { ApiKey } from './key-schema.ts';

/** Who the holder of a stored key is. */
export function callerOf({ id, role, owner, runtimes, extendedHistory }: ApiKey): Caller {
  return { keyId: id, role, owner, runtimes, extendedHistory };
}
