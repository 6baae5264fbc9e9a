import { SYSTEM_OWNER, type StorageKind } from '@tickwright/core';
import { type KeyRecord, weightOfKey } from '../api-keys.ts';
import { type StoredApproval, weightOfApproval } from '../approvals.ts';
import { pairsOf } from '../change/commands.ts';
import type { Keyspace } from '../change/keyspace.ts';
import type { EventHeader } from '../events/stored-events.ts';
import { kindOf } from '../ids.ts';
import type { PartitionKeys } from '../keys.ts';
import { weightOfLabels } from '../labels.ts';
import { weightInRuntime } from '../list-indexes.ts';
import { decodeEnvelope, weightOfEnvelope } from '../rewakes/envelope-record.ts';
import { weightOfRow } from '../runs/history.ts';
import { runIn, weightOfRun } from '../runs/open-run.ts';
import type { StoredBody } from '../runs/run-body.ts';
import { OVERHEAD, weightOfField } from '../storage/charges.ts';
import { decodeDefinition } from '../tasks/definition-codec.ts';
import { decodeTask, weightOfTask } from '../tasks/task-record.ts';
import { decodeWork } from '../work/leases.ts';

// What the owners of one partition are charged, and what their records weigh. Each gives bytes by `kind owner`.

type Bytes = Record<string, number>;

function ask<Answer>(keyspace: Keyspace, ...command: string[]): Answer {
  return keyspace.read({ commands: [command], ids: 0 }).replies[0] as Answer;
}

function hashOf(keyspace: Keyspace, key: string): [string, string][] {
  return pairsOf(ask(keyspace, 'HGETALL', key));
}

function scoresOf(keyspace: Keyspace, key: string): [string, string][] {
  return pairsOf(ask(keyspace, 'ZRANGEBYSCORE', key, '-inf', '+inf', 'Infinity'));
}

function addTo(sums: Bytes, kind: string, owner: string, bytes: number): void {
  if (owner === SYSTEM_OWNER) return;
  const name = `${kind} ${owner}`;
  sums[name] = (sums[name] ?? 0) + bytes;
  if (sums[name] === 0) Reflect.deleteProperty(sums, name);
}

export function countedBytes(keyspace: Keyspace, keys: PartitionKeys): Bytes {
  const sums: Bytes = {};
  for (const [owner, bytes] of scoresOf(keyspace, keys.storedBytes))
    addTo(sums, 'history', owner, Number(bytes));
  for (const [name, bytes] of hashOf(keyspace, keys.storedBytesByKind)) {
    sums[name] = Number(bytes);
    addTo(sums, 'history', name.slice(name.indexOf(' ') + 1), -Number(bytes));
  }
  return sums;
}

/** A record that Redis expires by itself does not name its owner, so the note of its charge stands for it. */
export function recountBytes(keyspace: Keyspace, keys: PartitionKeys): Bytes {
  const sums: Bytes = {};
  const add = (kind: StorageKind, owner: string, bytes: number): void => addTo(sums, kind, owner, bytes);
  const all = keyspace.keys();
  const idsOf = (prefix: string): string[] =>
    all.flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []));
  const textOf = (key: string): string => ask<(string | null)[]>(keyspace, 'MGET', key)[0] ?? '';
  const sizeOf = (key: string): number => Buffer.byteLength(textOf(key));
  const weightOfHash = (key: string): number =>
    hashOf(keyspace, key).reduce((sum, [, value]) => sum + weightOfField(Buffer.byteLength(value)), 0);

  const owners = new Map<string, string>();
  const runtimes = new Map<string, string>();
  const withoutTask = new Set<string>();
  const ownerOf = (id = ''): string => owners.get(id) ?? `nobody, since ${id} is gone`;
  for (const [id, text] of hashOf(keyspace, keys.taskRecords)) {
    const task = decodeTask(id, text);
    owners.set(id, task.owner);
    add('tasks', task.owner, weightOfTask(task, text) + weightInRuntime(task.runtime));
  }
  for (const [id, json] of hashOf(keyspace, keys.taskDefinitions))
    add(
      'tasks',
      ownerOf(id),
      weightOfField(Buffer.byteLength(json)) + weightOfLabels(decodeDefinition(json).metadata),
    );
  for (const [id, json] of hashOf(keyspace, keys.pastOutlines))
    add('tasks', ownerOf(id), weightOfField(Buffer.byteLength(json)));
  for (const id of idsOf(keys.pastDefinitions))
    add('tasks', ownerOf(id), weightOfHash(keys.pastDefinitions + id));

  for (const [id, record] of [...hashOf(keyspace, keys.work), ...hashOf(keyspace, keys.failedRuns)]) {
    const work = decodeWork(id, record);
    if (kindOf(id) === 'alert') {
      const data = String(work.columns[1]);
      add('runs', (JSON.parse(data) as { owner: string }).owner, OVERHEAD.alert + Buffer.byteLength(data));
    } else if (kindOf(id) === 'run') {
      owners.set(id, runIn(work).owner);
      if (runIn(work).taskId === undefined) withoutTask.add(id);
      add('history', ownerOf(id), weightOfRun(work));
    }
  }
  for (const [id, json] of hashOf(keyspace, keys.runBodies)) {
    const body = JSON.parse(json) as StoredBody;
    owners.set(id, body.owner);
    runtimes.set(id, body.runtime);
    add('history', body.owner, weightOfField(Buffer.byteLength(json)) + weightOfLabels(body.metadata));
  }
  for (const [id, json] of [...hashOf(keyspace, keys.runDefinitions), ...hashOf(keyspace, keys.runOutputs)])
    add('history', ownerOf(id), weightOfField(Buffer.byteLength(json)));
  for (const id of idsOf(keys.steps)) add('runs', ownerOf(id), weightOfHash(keys.steps + id));
  for (const id of idsOf(keys.row)) {
    const [taskId, status] = textOf(keys.row + id).split('\t', 2);
    const entry = status === 'SUCCESS' ? 0 : OVERHEAD.entry;
    add('history', ownerOf(taskId || id), weightOfRow(sizeOf(keys.row + id)) + entry);
    if (!taskId) withoutTask.add(id);
  }
  for (const id of withoutTask) add('history', ownerOf(id), weightInRuntime(runtimes.get(id) ?? ''));

  for (const [id] of scoresOf(keyspace, keys.approvals)) {
    const approval = JSON.parse(textOf(keys.approval + id)) as StoredApproval;
    add('runs', approval.owner, weightOfApproval(approval));
  }
  for (const id of idsOf(keys.envelope)) {
    const bytes = weightOfEnvelope(sizeOf(keys.envelope + id)) + sizeOf(keys.envelopeBody + id);
    add('rewakes', decodeEnvelope(textOf(keys.envelope + id)).owner, bytes);
  }
  for (const [id] of scoresOf(keyspace, keys.eventExpiries)) {
    const { owner, bytes } = JSON.parse(ask(keyspace, 'HGET', keys.event + id, 'event')) as EventHeader;
    add('events', owner, bytes);
  }
  for (const [, json] of hashOf(keyspace, keys.expiringKeys)) {
    const record = JSON.parse(json) as KeyRecord;
    add('keys', record.key.owner ?? SYSTEM_OWNER, weightOfKey(record));
  }
  for (const owner of idsOf(keys.expiringBytes))
    for (const [field, bytes] of hashOf(keyspace, keys.expiringBytes + owner))
      add(field.split(' ')[1] as StorageKind, owner, Number(bytes));
  return sums;
}
