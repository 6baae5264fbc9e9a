/** Every key of a partition. A name that ends in a colon takes an id. The names in format-2.ts are not free. */
export const KEY_NAMES = {
  // Partition 0 alone holds what the whole store shares.
  apiKeys: 'api-keys',
  runtimes: 'runtimes',
  publishers: 'runtime-publishers',
  workers: 'workers',
  leaderLock: 'seat:',
  standingApprovals: 'standing-approvals:',
  ownerStandingApprovals: 'standing-approvals-of:',

  meta: 'meta',
  lastId: 'last-id',
  reply: 'reply:',
  replicas: 'replicas:',
  idempotency: 'idempotency:',
  activity: 'activity',
  activityMeta: 'activity-meta',
  runCounts: 'run-counts:',
  cancellations: 'cancellations',
  wakeUps: 'wake-ups',

  taskRecords: 'tasks-by-id',
  taskDefinitions: 'task-definitions',
  pastDefinitions: 'past-definitions:',
  latestRuns: 'latest-runs',
  tasks: 'tasks',
  taskKeys: 'task-keys',
  owners: 'owners',
  ownerCounts: 'task-counts',
  ownerTasks: 'tasks-of:',
  tasksByStatus: 'tasks-that:',

  routines: 'routines:',
  routinesPublished: 'routines-published',
  routineBody: 'routine-body:',
  routineHolders: 'routine-holders',

  work: 'work',
  lease: 'lease:',
  deadlines: 'deadlines',
  reachable: 'reachable',
  lastChance: 'last-chance',

  overlapping: 'overlapping:',
  failedRuns: 'failed-runs',
  steps: 'steps:',
  row: 'row:',
  history: 'history:',
  runs: 'runs',
  ownerRuns: 'runs-of:',
  runsByStatus: 'runs-that:',
  expiries: 'expiries',
  eventRuns: 'event-runs:',
  runBodies: 'run-bodies',
  runDefinitions: 'run-definitions',
  runOutputs: 'run-outputs',
  runExpiries: 'run-expiries',
  startedCounts: 'started-counts',
  keyQueue: 'key-queue:',
  labels: 'labels',

  envelope: 'envelope:',
  envelopeBody: 'envelope-body:',
  envelopes: 'envelopes',
  envelopeNames: 'envelopes-by-name',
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
  eventsFanningOut: 'spreading-events',
  waits: 'waits',
  listeners: 'listeners',

  approval: 'approval:',
  approvals: 'approvals',
  principalApprovals: 'approvals-of:',

  limits: 'limits',
  limitRules: 'limit-rules',
  permits: 'permits:',
  reservations: 'reservations:',
  waitQueue: 'line:',
  calls: 'calls:',
  cancelledWaiters: 'cancelled-waiters',

  alerts: 'unsent-alerts',
  alertsOn: 'alerts-on',

  timetables: 'timetables:',
  members: 'members:',
  sweepCursors: 'sweep-cursors:',
  timers: 'timers:',
  outbox: 'outbox:',
  outboxJobs: 'outbox-jobs',
  queues: 'bull',
} as const;

export type PartitionKeys = Record<keyof typeof KEY_NAMES | 'base', string>;

export function keysUnder(base: string): PartitionKeys {
  const entries = Object.entries(KEY_NAMES).map(([name, suffix]) => [name, base + suffix]);
  return { ...Object.fromEntries(entries), base } as PartitionKeys;
}
