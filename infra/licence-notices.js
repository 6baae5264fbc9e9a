import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;

/** A bundler plugin that writes the licence of every package in the bundle to `fileName`. */
export function licenceNotices(fileName) {
  return {
    name: 'licence-notices',
    generateBundle(_options, bundle) {
      const modules = Object.values(bundle).flatMap((chunk) => chunk.moduleIds ?? []);
      const folders = new Set(modules.flatMap((id) => PACKAGE_FOLDER.exec(id)?.[0] ?? []));
      this.emitFile({ type: 'asset', fileName, source: [...folders].sort().map(noticeOf).join('\n\n') });
    },
  };
}

function noticeOf(folder) {
  const { name, version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  if (!file) throw new Error(`${name} has no licence file, so it cannot be bundled`);
  return `==== ${name} ${version} ====\n\n${readFileSync(join(folder, file), 'utf8').trim()}\n`;
}
