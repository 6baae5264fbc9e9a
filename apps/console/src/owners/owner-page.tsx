import type { OwnerInfo, StorageKind } from '@tickwright/core';
import type { VNode } from 'preact';
import { useRoute } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { useLive } from '../api/use-live.ts';
import type { Write } from '../api/write.ts';
import { MEBIBYTE, byteSize, counted } from '../format.ts';
import { Action } from '../parts/action.tsx';
import { Badge } from '../parts/badge.tsx';
import { Meter } from '../parts/meter.tsx';
import { Card, Facts, Loaded, Page, When } from '../parts/page.tsx';
import { paths } from '../paths.ts';
import type { Answers } from '../session.ts';
import { OwnerAction } from '../tasks/task-actions.tsx';
import { TaskList } from '../tasks/tasks-page.tsx';

const STORED: Record<StorageKind, string> = {
  tasks: 'Tasks',
  history: 'History',
  runs: 'Steps, approvals and alerts',
  rewakes: 'Rewakes',
  events: 'Events',
  keys: 'Short-lived keys',
  requests: 'Idempotency keys',
};

export function OwnerPage(): VNode {
  const { owner = '' } = useRoute().params;
  const live = useLive(owner, () => call('GET /v1/owners/:owner', owner));
  const { data } = live;
  const actions = data && (
    <>
      <a href={paths.runs({ owner })}>Its runs</a>
      <a href={paths.rewakes({ owner })}>Its rewakes</a>
      <EditLimits {...data} />
      <OwnerAction owner={owner} isPaused={data.paused !== undefined} />
    </>
  );
  return (
    <Page title={owner} badge={data?.paused && <Badge status="paused" />} actions={actions}>
      <Loaded live={live}>{(info) => <OwnerView {...info} />}</Loaded>
    </Page>
  );
}

function OwnerView({
  owner,
  tasks,
  taskQuota,
  storage,
  storageQuota,
  concurrency,
  paused,
}: OwnerInfo): VNode {
  return (
    <>
      {paused && (
        <div class="callout warn">
          <div>
            <strong>Its ticks are skipped until it is resumed</strong>
            <p>
              Paused by {paused.by} on <When at={paused.at} />
            </p>
            <p>{paused.reason}</p>
          </div>
        </div>
      )}
      <div class="columns">
        <Card title="Budgets">
          <Facts
            facts={{
              Tasks:
                taskQuota === null ? (
                  `${tasks.toLocaleString()}, with no limit`
                ) : (
                  <Meter used={tasks} most={taskQuota} />
                ),
              Storage:
                storage && storageQuota ? (
                  <Meter used={storage.bytes} most={storageQuota} show={byteSize} />
                ) : (
                  'No limit'
                ),
              'Runs at once':
                concurrency === null ? 'No limit of its own' : `At most ${counted(concurrency, 'run')}`,
            }}
          />
        </Card>
        {storage && (
          <Card title="What it stores">
            <ul class="amounts">
              {Object.entries(STORED).map(([kind, name]) => (
                <li>
                  <span class="muted">{name}</span> {byteSize(storage.byKind[kind as StorageKind])}
                </li>
              ))}
            </ul>
          </Card>
        )}
      </div>
      <h2>Tasks</h2>
      <TaskList owner={owner} />
    </>
  );
}

const LIMITS = [
  { name: 'taskQuota', label: 'Tasks', unit: 1 },
  { name: 'storageQuota', label: 'Storage, in MiB', unit: MEBIBYTE },
  { name: 'concurrency', label: 'Runs at once', unit: 1 },
] as const;

function EditLimits(info: OwnerInfo): VNode {
  const fields = LIMITS.filter(({ name }) => name === 'concurrency' || info[name] !== null).map((limit) => {
    const current = info[limit.name];
    return { ...limit, shown: current === null ? undefined : String(current / limit.unit) };
  });
  const perform = async (write: Write, answers: Answers): Promise<string> => {
    // A limit that is sent becomes the owner's own, and no longer follows the default.
    const changes = fields
      .filter(({ name, shown }) => answers[name] !== shown)
      .map(
        ({ name, unit }) => [name, answers[name] ? Math.round(Number(answers[name]) * unit) : null] as const,
      );
    if (changes.length === 0) return 'Nothing was changed.';
    await write('PATCH /v1/owners/:owner', info.owner, Object.fromEntries(changes));
    return 'The limits are saved.';
  };
  return (
    <Action
      label="Edit limits"
      question={`Limits of ${info.owner}`}
      choices={{ save: 'Save' }}
      perform={perform}
    >
      {fields.map(({ name, label, unit, shown }) => (
        <label>
          {label}
          <input name={name} type="number" min={0} step={unit === 1 ? 1 : 'any'} defaultValue={shown} />
        </label>
      ))}
      <p class="muted">
        An empty field returns to the default. If the owner stores more than its new limit, its oldest history
        is deleted.
      </p>
    </Action>
  );
}
