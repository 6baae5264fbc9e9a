import { createClient } from '@tickwright/client';
import { type Tickwright, TickwrightError } from '@tickwright/core';
import { findRunningDev } from '../dev/running-dev.ts';
import { read, readValueOrFile } from '../read-variable.ts';
import type { Env } from '../service/environment.ts';

/** The variables decide. What they leave open comes from a `dev` in this folder, whose key goes to no other address. */
export function connect(env: Env): Tickwright {
  const given = { url: read(env, 'TICKWRIGHT_URL'), key: readValueOrFile(env, 'TICKWRIGHT_KEY') };
  const dev = given.url && given.key ? undefined : findRunningDev();
  const url = given.url ?? dev?.url;
  const key = given.key ?? (url?.replace(/\/$/, '') === dev?.url ? dev?.key : undefined);
  if (key) return createClient({ url, key });
  throw new TickwrightError(
    'unauthorized',
    'TICKWRIGHT_KEY is not set; set it and TICKWRIGHT_URL, or run this in the folder of a running "tickwright dev"',
  );
}
