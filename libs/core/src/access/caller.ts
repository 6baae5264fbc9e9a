import { z } from 'zod';
import { TickwrightError, quote } from '../errors.ts';
import type { Cause } from '../runs/lineage.ts';
import { SYSTEM_OWNER, splitRuntimeId } from './identity.ts';
import { withFields } from '../with-fields.ts';

export const roleSchema = z.enum(['admin', 'viewer', 'service', 'owner']);
export type Role = z.infer<typeof roleSchema>;

/** Who is calling. */
export interface Caller {
  role: Role;
  /** The owner acted for. Without one, the caller reads across owners and writes as `system:system`. */
  owner?: string;
  /** Without a list, every runtime. */
  runtimes?: readonly string[];
  /** The API key in use, if any. */
  keyId?: string;
  keyName?: string;
  /** When that key stops working. */
  expiresAt?: number;
  readOnly?: boolean;
  /** Whether the caller may raise a task's `retention` or set `keepOutputs: full`. Admins always may. */
  extendedHistory?: boolean;
  /** The run whose tool is calling. */
  cause?: Cause;
}

export function ownerOf(caller: Caller): string {
  return caller.owner ?? SYSTEM_OWNER;
}

/** Names the caller in records such as "paused by". */
export function actorOf({ owner, role, keyId, keyName }: Caller): string {
  if (owner !== undefined || keyId === undefined) return owner ?? role;
  return keyName === undefined ? `${role} key ${keyId}` : `${keyName} (${role} key ${keyId})`;
}

export function mayUseRuntime({ runtimes }: Pick<Caller, 'runtimes'>, runtime: string): boolean {
  return !runtimes || runtimes.includes(runtime) || runtimes.includes(splitRuntimeId(runtime).base);
}

export function maySee(caller: Caller, subject: { owner: string; runtime: string }): boolean {
  return (
    (caller.owner === undefined || caller.owner === subject.owner) && mayUseRuntime(caller, subject.runtime)
  );
}

export function requireRuntime(caller: Pick<Caller, 'runtimes'>, runtime: string, field = 'runtime'): void {
  if (mayUseRuntime(caller, runtime)) return;
  const message = `this key may not use ${quote(runtime)}; it lists ${caller.runtimes?.join(', ') ?? ''}`;
  throw TickwrightError.fromFaults('forbidden', [{ field, message }]);
}

/** The same caller, acting for `owner`. An owner's key can only name itself. */
export function actingFor(caller: Caller, owner: string | undefined): Caller {
  if (owner === undefined || owner === caller.owner) return caller;
  if (caller.role === 'owner') {
    throw new TickwrightError(
      'forbidden',
      `this key acts for ${caller.owner ?? ''} alone, not for ${quote(owner)}`,
    );
  }
  return withFields(caller, { owner });
}

/** A service that acts for one user may be passing on a body that this user wrote. */
export function requireOwnOwner({ owner }: Caller, named: string | undefined): void {
  if (owner === undefined || (named ?? owner) === owner) return;
  const message = `this call acts for ${owner}; leave the field out, or act for ${quote(named)}`;
  throw TickwrightError.fromFaults('forbidden', [{ field: 'owner', message }]);
}
