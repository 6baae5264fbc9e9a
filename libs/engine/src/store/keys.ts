import { hashTagOf } from './hash-tag.ts';

/** Every key of a partition. A name that ends in a colon takes an id. The Lua scripts get this same table. */
export const KEY_NAMES = {
  // Partition 0 alone holds what the whole store shares.
  apiKeys: 'api-keys',
  runtimes: 'runtimes',
  publishers: 'runtime-publishers',
  workers: 'workers',
  seat: 'seat:',
  standingApprovals: 'standing-approvals:',
  ownerStandingApprovals: 'standing-approvals-of:',

  meta: 'meta',
  clock: 'clock',
  reply: 'reply:',
  replicas: 'replicas:',
  idempotency: 'idempotency:',
  activity: 'activity',
  activityMeta: 'activity-meta',
  cancellations: 'cancellations',

  taskRecords: 'task-records',
  taskDefinitions: 'task-definitions',
  tasks: 'tasks',
  taskKeys: 'task-keys',
  owners: 'owners',
  ownerCounts: 'owner-counts',
  ownerTasks: 'tasks-of:',
  tasksByStatus: 'tasks-that:',

  open: 'open:',
  failed: 'failed:',
  row: 'row:',
  history: 'history:',
  runs: 'runs',
  ownerRuns: 'runs-of:',
  runsByStatus: 'runs-that:',
  expiries: 'expiries',
  runCounts: 'run-counts:',

  envelope: 'envelope:',
  envelopeBody: 'envelope-body:',
  envelopes: 'envelopes',
  envelopeNames: 'envelope-names',
  envelopeExpiries: 'envelope-expiries',
  pending: 'pending',
  ownerPending: 'pending-of:',
  runtimePending: 'pending-in:',
  hookPending: 'pending-for:',
  rewakeQuotas: 'rewake-quotas',

  event: 'event:',
  eventPayload: 'event-payload:',
  storedEvents: 'stored-events',
  eventExpiries: 'event-expiries',
  eventBytes: 'event-bytes',
  spreadingEvents: 'spreading-events',
  waits: 'waits',
  listeners: 'listeners',

  approval: 'approval:',
  approvals: 'approvals',
  principalApprovals: 'approvals-of:',

  limits: 'limits',
  limitRules: 'limit-rules',
  permits: 'permits:',
  offers: 'offers:',
  line: 'line:',
  calls: 'calls:',
  leavers: 'leavers',
  wakeUps: 'wake-ups',

  alerts: 'alerts',
  alertsOn: 'alerts-on',

  lease: 'lease:',
  deadlines: 'deadlines',
  reachable: 'reachable',
  lastChance: 'last-chance',

  timetables: 'timetables:',
  members: 'members:',
  sweepCursors: 'sweep-cursors:',
  timers: 'timers:',
  outbox: 'outbox:',
  outboxJobs: 'outbox-jobs',
  queues: 'bull',
} as const;

export type PartitionKeys = Record<keyof typeof KEY_NAMES | 'base', string>;

/** The hash tag keeps a partition, its queues included, in one Cluster slot. */
export function keysOf(prefix: string, partition: number, partitions: number): PartitionKeys {
  const base = `${prefix}:{${hashTagOf(partition, partitions)}}:`;
  const entries = Object.entries(KEY_NAMES).map(([name, suffix]) => [name, base + suffix]);
  return { ...Object.fromEntries(entries), base } as PartitionKeys;
}
