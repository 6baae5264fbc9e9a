import { parseRedisUrl } from '@tickwright/engine';
import { type Env, readValueOrFile } from '../read-variable.ts';

// Apart from the other variables, so that commands which never touch Redis do not load the engine.

export function readRedisUrl(env: Env): string | undefined {
  const url = readValueOrFile(env, 'REDIS_URL');
  if (url !== undefined) parseRedisUrl(url, 'REDIS_URL');
  return url;
}

export function requireRedisUrl(env: Env): string {
  const url = readRedisUrl(env);
  if (url) return url;
  throw new Error(
    'REDIS_URL is not set; give it redis://host:6379, or use "tickwright dev" for a local Redis',
  );
}
