import { isDeepStrictEqual } from 'node:util';
import type { Engine } from '@tickwright/engine';
import { until } from '../support/until.ts';
import { compare } from './reads.ts';
import { type Case, type Scene, type Story, storiesFor } from './stories.ts';

export interface ToolCall {
  subject: string;
  say: string;
  runId?: string;
  idempotencyKey?: string;
  isUnfinished?: boolean;
}

/** What is known of a store beside its keys and its reads. */
export interface Recording {
  recordedAt: number;
  tick: number;
  soon: string;
  settings: Record<string, string | number>;
  cases: Case[];
  unfinishedCalls: ToolCall[];
  /** The messages that the receiver did not accept, by `webhook-id`. */
  pendingAlerts: Record<string, object>;
}

export const subjectOf = ({ taskId, story, copy }: Case) => taskId ?? (copy ? `${story} ${copy}` : story);

/** In slices, so that no call waits out its timeout behind the others. */
export async function inSlices<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>) {
  const results: Result[] = [];
  for (let first = 0; first < items.length; first += 250)
    results.push(...(await Promise.all(items.slice(first, first + 250).map(work))));
  return results;
}

/** A task's history or an envelope's chain as short text, oldest first. */
export async function outlineOf(engine: Engine, { taskId, envelopeId }: Case) {
  const words = (...parts: unknown[]) => parts.filter(Boolean).join(' ');
  if (taskId) {
    const { items } = await engine.tasks.history(taskId);
    return items
      .reverse()
      .map(({ status, reason, count = 1 }) => words(status, reason, count > 1 && `x${count}`));
  }
  const chain: string[] = [];
  for (let id = envelopeId; id;) {
    const { status, attempt, chainedId } = await engine.rewakes.get(id);
    chain.push(words(status, attempt > 1 && `#${attempt}`));
    id = chainedId;
  }
  return chain;
}

export function sceneOf(admin: Engine, told: Case, patience: number): Scene {
  async function reach(...wanted: string[]) {
    let outline: string[];
    await until(
      async () => isDeepStrictEqual((outline = await outlineOf(admin, told)), wanted),
      patience,
    ).catch((cause) => {
      throw new Error(`"${told.story}" is [${outline}] and not [${wanted}]`, { cause });
    });
  }
  return { ...told, admin, client: admin.as(told.owner), reach };
}

interface Upgraded {
  engine: Engine;
  recording: Recording;
  /** The calls and alerts since the upgrade. They grow while the workers go on. */
  calls: ToolCall[];
  alerts: { id: string; type: string; data: { taskId?: string } }[];
  patience: number;
}

/** Takes every story to its end on a store whose worker has started. Gives a line for each thing that is wrong. */
export async function finishStories({ engine, recording, calls, alerts, patience }: Upgraded) {
  const stories = new Map(storiesFor(recording).map((story) => [story.name, story]));
  const isADayOld = Date.now() - recording.tick > 86_400_000;
  const all = recording.cases
    .map((told) => ({ story: stories.get(told.story)!, scene: sceneOf(engine, told, patience) }))
    .filter(({ story }) => isADayOld || !story.needsADay);
  type Told = (typeof all)[number];
  const linesOf = (name: string, differences: string[]) => differences.map((line) => `${name}: ${line}`);

  const faults = await inSlices(all, async ({ story, scene }) => {
    if (!story.afterUpgrade) return [];
    const answer = await story.afterUpgrade(scene).catch(({ code, message }) => ({ code, refusal: message }));
    if (story.answer) return linesOf(story.name, compare(story.answer(scene), answer));
    return answer?.refusal ? [`${story.name}: ${answer.refusal}`] : [];
  });

  async function faultsOf(some: Told[]) {
    const said = new Map<string, string[]>();
    const note = (key: string, word: string) => said.set(key, [...(said.get(key) ?? []), word].sort());
    for (const { subject, say } of calls) note(subject, say);
    for (const { type, data } of new Map(alerts.map((alert) => [alert.id, alert])).values())
      note(`alerts ${data.taskId}`, type);
    return inSlices(some, async ({ story, scene }) => {
      const wanted = {
        outline: endingOf(story),
        calls: (story.calls ?? []).toSorted(),
        task: story.taskAfter,
        alerts: story.alerts,
      };
      const found = {
        outline: await outlineOf(engine, scene),
        calls: said.get(subjectOf(scene)) ?? [],
        task: story.taskAfter && (await engine.tasks.get(scene.taskId!)),
        alerts: said.get(`alerts ${scene.taskId}`) ?? [],
      };
      return linesOf(story.name, compare(wanted, found));
    });
  }
  function undeliveredAlerts() {
    const delivered = Object.fromEntries(alerts.map((alert) => [alert.id, alert]));
    return linesOf('alerts', compare(recording.pendingAlerts, delivered));
  }

  let open = all;
  // A timeout shows below, as what is still wrong.
  await until(async () => {
    const found = await faultsOf(open);
    open = open.filter((_, index) => found[index]!.length > 0);
    return open.length === 0 && undeliveredAlerts().length === 0;
  }, patience).catch(() => undefined);
  // All once more, since a story that looked right early on may have gone on to repeat a step.
  faults.push(...(await faultsOf(all)), undeliveredAlerts(), changedKeys(recording.unfinishedCalls, calls));
  faults.push(...(await inSlices(all, ({ story, scene }) => cancelIfOpen(story, scene))));
  return faults.flat();
}

function endingOf({ before = [], after = before }: Story) {
  return typeof after === 'function' ? after() : after;
}

/** A call that is made again must carry the key of its first attempt. */
function changedKeys(before: ToolCall[], after: ToolCall[]) {
  const keys = new Set(after.map(({ idempotencyKey }) => idempotencyKey));
  const repeated = new Set(after.map(({ runId, say }) => `${runId} ${say}`));
  return before
    .filter(({ runId, say, idempotencyKey }) => repeated.has(`${runId} ${say}`) && !keys.has(idempotencyKey))
    .map(({ subject, say }) => `${subject}: "${say}" was called again with another idempotency key`);
}

async function cancelIfOpen(story: Story, { client, runId, envelopeId }: Scene) {
  const last = endingOf(story).at(-1) ?? '';
  if (last === 'pending')
    return compare({ status: 'cancelled' }, await client.rewakes.cancel(envelopeId!), story.name);
  if (/^(WAITING|QUEUED)/.test(last))
    return compare({ status: 'CANCELLED' }, await client.runs.cancel(runId!), story.name);
  return [];
}
