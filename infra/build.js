// Builds dist/. `--fast` leaves out the type declarations, which take most of the time.
// `--types FOLDER` writes only those, into that folder.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';

const { npm_lifecycle_event: script, npm_command: command, npm_config_local_prefix: project } = process.env;

// npm runs `prepare` to pack us or to install us from git, but also after each install in a clone.
const isInstallInClone =
  script === 'prepare' && ['install', 'ci'].includes(command) && project === process.cwd();

if (!isInstallInClone) {
  const { build } = await import('tsdown');
  const { declarations } = await import('../tsdown.config.js');
  const { fast, types } = parseArgs({
    options: { fast: { type: 'boolean' }, types: { type: 'string' } },
  }).values;
  if (!types) {
    await build({ logLevel: 'warn' });
    writeFileSync('dist/tasks.schema.json', execFileSync(process.execPath, ['dist/cli.js', 'schema']));
  }
  for (const config of fast ? [] : declarations)
    await build({ ...config, outDir: types ?? 'dist', config: false, logLevel: 'warn' });
}
