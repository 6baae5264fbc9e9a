import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from './load-config.ts';

test.each(['latin1', 'utf16le'])('a config saved as %s is refused with the fix', async (encoding) => {
  const folder = await mkdtemp(join(tmpdir(), 'tickwright-config-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const file = join(folder, 'config.mjs');
  await writeFile(file, "export default { name: 'café' };", encoding);
  await expect(loadConfig(file)).rejects.toThrow('save it as UTF-8');
});
