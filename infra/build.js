// Builds dist/. `--fast` leaves out the type declarations, which take most of the time.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';

const { npm_lifecycle_event: script, npm_command: command, npm_config_local_prefix: project } = process.env;

// npm runs `prepare` to pack us or to install us from git, but also after each install in a clone.
const isInstallInClone =
  script === 'prepare' && ['install', 'ci'].includes(command) && project === process.cwd();

if (!isInstallInClone) {
  const { build } = await import('tsdown');
  const { clientTypes } = await import('../tsdown.config.js');
  const isFast = process.argv.includes('--fast');
  await build({ logLevel: 'warn', ...(isFast && { dts: false }) });
  if (!isFast) await build({ ...clientTypes, config: false, logLevel: 'warn' });
  writeFileSync('dist/tasks.schema.json', execFileSync(process.execPath, ['dist/cli.js', 'schema']));
}
