import { messageOf } from '@tickwright/core';
import type { Env } from './read-variable.ts';
import { passwordMask } from './service/password-mask.ts';

/** One line that says why a command failed. */
export function describeFailure(error: unknown, env: Env): string {
  const { code, address, port } = Object(error) as { code?: string; address?: string; port?: number };
  if (code === 'EADDRINUSE') {
    return `${address}:${port} is in use; stop what listens there, or choose another port`;
  }
  return passwordMask(env.REDIS_URL)(messageOf(error)).replace(/\s*\n\s*/g, ' ');
}
