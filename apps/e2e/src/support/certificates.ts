import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { tempFolder } from './cleanup.ts';

/** A private authority, and a certificate from it for the name redis.test. */
export async function makeCertificates() {
  const cwd = await tempFolder();
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes';
  for (const rest of [
    '-subj /CN=authority -keyout ca.key -out ca.pem',
    '-subj /CN=redis.test -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key',
  ])
    execFileSync('openssl', `${request} ${rest}`.split(' '), { cwd, stdio: 'pipe' });
  return { ca: join(cwd, 'ca.pem'), cert: join(cwd, 'cert.pem'), key: join(cwd, 'key.pem') };
}
