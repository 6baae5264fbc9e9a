import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, readdirSync, statSync } from 'node:fs';
import { basename, delimiter, join, posix } from 'node:path';
import dockerignore from '@balena/dockerignore';
import {
  type Copy,
  DockerfileParser,
  type Env,
  type From,
  type Instruction,
  type JSONInstruction,
} from 'dockerfile-ast';

/** A stage of the Dockerfile, with a folder in place of its file system. */
export interface Stage {
  root: string;
  workdir: string;
  env: Record<string, string>;
  entrypoint: string[];
  command: string[];
}

/** These need an engine, and change no file. */
const WITHOUT_EFFECT = ['USER', 'EXPOSE', 'LABEL'];

/** The environment without what `npm run` and the developer put there, which would reach back into the clone. */
export function outsideEnv() {
  const isOurs = /^(npm_(config_local_prefix|package_|lifecycle_)|NODE_(ENV|PATH)$|TICKWRIGHT_|REDIS_URL)/;
  const folders = (process.env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => !folder.includes('node_modules'));
  const inherited = Object.entries(process.env).filter(([name]) => !isOurs.test(name));
  return { ...Object.fromEntries(inherited), PATH: folders.join(delimiter) };
}

export function copyContext(project: string, context: string) {
  const rules = dockerignore({ ignorecase: false }).add(readFileSync(join(project, '.dockerignore'), 'utf8'));
  const copyFolder = (folder: string) => {
    for (const entry of readdirSync(join(project, folder), { withFileTypes: true })) {
      const path = posix.join(folder, entry.name);
      const isIgnored = rules.ignores(path);
      // A file can be admitted from an ignored folder, so only the two vast ones are passed over.
      if (isIgnored && ['node_modules', '.git'].includes(entry.name)) continue;
      if (entry.isDirectory()) copyFolder(path);
      else if (!isIgnored) cpSync(join(project, path), join(context, path), { verbatimSymlinks: true });
    }
  };
  copyFolder('');
}

/** Carries out each instruction with this machine's Node.js in place of the base image, and returns the last stage. */
export function buildImage(dockerfile: string, context: string, scratch: string): Stage {
  const stages = new Map<string, Stage>();
  let stage: Stage | undefined;
  for (const instruction of DockerfileParser.parse(readFileSync(dockerfile, 'utf8')).getInstructions()) {
    console.log(instruction.getTextContent());
    if (instruction.getKeyword() === 'FROM') {
      stage = {
        root: join(scratch, `stage-${stages.size}`),
        workdir: '/',
        env: {},
        entrypoint: [],
        command: [],
      };
      stages.set((instruction as From).getBuildStage() ?? String(stages.size), stage);
    } else if (!stage) throw new Error('the Dockerfile must start with FROM');
    else if (instruction.getKeyword() === 'COPY') {
      const from = (instruction as Copy).getFromFlag()?.getValue();
      const source = from ? stages.get(from)?.root : context;
      if (!source) throw new Error(`no stage is named ${from}`);
      copy(instruction, source, stage);
    } else carryOut(instruction, stage);
  }
  if (!stage) throw new Error('the Dockerfile is empty');
  return stage;
}

function carryOut(instruction: Instruction, stage: Stage) {
  const keyword = instruction.getKeyword();
  const text = instruction.getArgumentsContent() ?? '';
  const strings = () => (instruction as JSONInstruction).getJSONStrings().map((each) => each.getJSONValue());
  if (keyword === 'WORKDIR') {
    stage.workdir = posix.resolve(stage.workdir, text);
    mkdirSync(join(stage.root, stage.workdir), { recursive: true });
  } else if (keyword === 'RUN') {
    const quickly = {
      npm_config_prefer_offline: 'true',
      npm_config_audit: 'false',
      npm_config_fund: 'false',
    };
    const env = { ...outsideEnv(), ...quickly, ...stage.env };
    execFileSync('sh', ['-c', text], { cwd: join(stage.root, stage.workdir), env, stdio: 'inherit' });
  } else if (keyword === 'ENV') {
    for (const property of (instruction as Env).getProperties())
      stage.env[property.getName()] = property.getValue() ?? '';
  } else if (keyword === 'ENTRYPOINT') stage.entrypoint = strings();
  else if (keyword === 'CMD') stage.command = strings();
  else if (!WITHOUT_EFFECT.includes(keyword)) throw new Error(`this check cannot carry out ${keyword}`);
}

function copy(instruction: Instruction, sourceRoot: string, stage: Stage) {
  const sources = instruction.getArguments().map((each) => each.getValue());
  const target = sources.pop() ?? '';
  for (const source of sources) {
    const from = join(sourceRoot, source);
    const isIntoFolder = /(^\.|\/)$/.test(target) && statSync(from).isFile();
    const to = join(stage.root, posix.resolve(stage.workdir, target), isIntoFolder ? basename(source) : '');
    cpSync(from, to, { recursive: true, verbatimSymlinks: true });
  }
}
