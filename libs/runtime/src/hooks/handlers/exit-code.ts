import { type HookEvent, type JsonObject, STOP_EVENTS } from '@tickwright/core';
import type { FailureMode } from '../loaded-hook.ts';
import { parseReply } from './output.ts';
import { type Reply, readReply } from './reply.ts';
import type { ProcessEnd } from './run-process.ts';

const BLOCKED = 2;
const STDERR_QUOTED = 500;

/** Text that is meant as a reply. Taking it for chatter when it does not parse would let a denied call through. */
const MEANT_AS_REPLY =
  /^\{|"(decision|permissionDecision|hookSpecificOutput|updatedInput|updatedOutput)"\s*:|"continue"\s*:\s*false/;
const MISSING_SCRIPT = /no such file|can(no|')t open/i;

/** Where plain output is feedback. */
const TEXT_EVENTS: readonly HookEvent[] = ['onSessionStart', 'preCompact'];
/** Where Claude Code only shows what a command that exits with 2 says. */
const UNBLOCKABLE_EVENTS: readonly HookEvent[] = [
  'onSessionStart',
  'onSessionEnd',
  'subagentStart',
  'postCompact',
  'permissionDenied',
];

export interface CommandReading {
  event: HookEvent;
  isClaudeCode: boolean;
  onFailure: FailureMode;
  rewakeMessage?: string;
}

/** The reply that an exit code and an output amount to. Throws if they amount to a failure. */
export function replyOfCommand(end: ProcessEnd, reading: CommandReading): unknown {
  const { status, stdout, stderr } = end;
  const { event, onFailure } = reading;
  if (status === 0) return replyOfText(stdout, event);
  const { json, reply } = validReplyIn(stdout, event);
  // A missing script exits with 2 in some programs, and would keep the agent from ever stopping.
  const isMissing = STOP_EVENTS.includes(event) && stdout === '' && MISSING_SCRIPT.test(stderr);
  if (status === BLOCKED && !isMissing) return blockingReply(json, reply, end, reading);

  const saysSomething = Object.values(reply).some((value) => value !== undefined);
  if (typeof status === 'number' && (blocks(reply) || (saysSomething && onFailure !== 'block'))) return json;
  const ending = typeof status === 'number' ? `exited with code ${status}` : `was ended by ${status}`;
  throw new Error(`the command ${ending}${stderr && `: ${stderr.slice(-STDERR_QUOTED)}`}`);
}

export function replyOfText(text: string, event: HookEvent): unknown {
  if (MEANT_AS_REPLY.test(text)) return parseReply(text);
  return TEXT_EVENTS.includes(event) ? { feedback: text } : undefined;
}

function blockingReply(json: JsonObject, reply: Reply, end: ProcessEnd, reading: CommandReading): JsonObject {
  const { event, isClaudeCode, rewakeMessage } = reading;
  const said = rewakeMessage && !MEANT_AS_REPLY.test(end.stdout) ? end.stderr || end.stdout : end.stderr;
  const own = blocks(reply) && reply.feedback ? json.reason : said;
  const reason = [rewakeMessage, own].filter((line) => typeof line === 'string' && line).join('\n');
  return isClaudeCode && UNBLOCKABLE_EVENTS.includes(event)
    ? { ...json, reason }
    : { ...json, decision: 'block', reason };
}

function blocks({ decision, flow }: Reply): boolean {
  return decision === 'deny' || flow === 'block';
}

/** Beside an exit code that is not 0, output that is no valid reply leaves the code to decide. */
function validReplyIn(stdout: string, event: HookEvent): { json: JsonObject; reply: Reply } {
  try {
    const json = parseReply(stdout);
    return { reply: readReply(json, event), json: json as JsonObject };
  } catch {
    return { json: {}, reply: {} };
  }
}
