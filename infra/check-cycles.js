// Fails if imports run in a circle. Type-only and dynamic imports count, which ESLint's rules for cycles pass over.
import { resolve, relative } from 'node:path';
import ts from 'typescript';

const FOLDERS = ['apps', 'libs', 'src'];

const extensions = ['.ts', '.tsx', '.js'];
const files = new Set(ts.sys.readDirectory(resolve(), extensions, ['**/node_modules', '**/dist'], FOLDERS));
const options = { moduleResolution: ts.ModuleResolutionKind.Bundler };

function importsOf(file) {
  return ts
    .preProcessFile(ts.sys.readFile(file))
    .importedFiles.map(({ fileName }) => ts.resolveModuleName(fileName, file, options, ts.sys))
    .map(({ resolvedModule }) => resolvedModule?.resolvedFileName)
    .filter((imported) => files.has(imported));
}

const seen = new Set();

function visit(file, importers) {
  if (importers.includes(file)) {
    const circle = [...importers.slice(importers.indexOf(file)), file].map((each) => relative('', each));
    console.error(`Imports run in a circle:\n  ${circle.join('\n  ')}`);
    process.exitCode = 1;
  } else if (!seen.has(file)) {
    seen.add(file);
    for (const imported of new Set(importsOf(file))) visit(imported, [...importers, file]);
  }
}

for (const file of files) visit(file, []);
