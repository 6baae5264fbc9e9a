import { DAY, type DoctorFinding, toInstant } from '@tickwright/core';
import { readRemadeAt } from '../../store/open-store.ts';
import type { ServerInfo, Store } from '../../store/store.ts';
import { type Trouble, findingsOf } from './finding.ts';

const NEARLY_FULL = 0.8;
const PROMPT_HZ = 100;

export async function checkRedis(store: Store): Promise<DoctorFinding[]> {
  const findings = (await store.readServers()).flatMap(checkPrimary);
  // The primaries of a Cluster mostly have the same to say.
  return [...new Map(findings.map((finding) => [finding.message, finding])).values()];
}

export async function checkData(store: Store): Promise<DoctorFinding[]> {
  const troubles = store.allPartitions().map(async (partition): Promise<Trouble | false> => {
    const remadeAt = await readRemadeAt(store, partition);
    if (remadeAt === undefined || remadeAt < store.now() - DAY) return false;
    const what = store.partitions > 1 ? `partition ${partition} of the store` : 'the store';
    return [
      'fail',
      `Redis came back empty, and ${what} was made anew at ${toInstant(remadeAt)}; its earlier tasks, runs and keys are lost.`,
      "Restore a backup or register them again, and check Redis's persistence. This finding ends after a day.",
    ];
  });
  return findingsOf(
    'data',
    'No process has seen Redis lose its data in the last day.',
    await Promise.all(troubles),
  );
}

function checkPrimary(field: ServerInfo): DoctorFinding[] {
  const policy = field('maxmemory_policy') ?? 'noeviction';
  const hz = Number(field('configured_hz') ?? PROMPT_HZ);
  const limit = Number(field('maxmemory') ?? 0);
  const share = limit > 0 ? Number(field('used_memory')) / limit : 0;
  const use = `Redis uses ${field('used_memory_human')}${limit > 0 ? ` of ${field('maxmemory_human')}` : ' and has no limit'}.`;
  return [
    ...findingsOf('eviction', 'Redis evicts nothing.', [
      policy !== 'noeviction' && [
        'fail',
        `Redis has maxmemory-policy ${policy}, which drops tasks silently.`,
        'Set maxmemory-policy noeviction.',
      ],
    ]),
    ...findingsOf('persistence', 'Redis keeps an append-only file.', [
      field('aof_enabled') !== '1' && [
        'warn',
        'Redis keeps no append-only file, so a restart loses recent writes and a tick may run twice.',
        'Set appendonly yes, unless your host makes writes durable in another way.',
      ],
      [field('aof_last_write_status'), field('rdb_last_bgsave_status')].includes('err') && [
        'fail',
        'Redis could not write to its disk.',
        'Free some space there; its log names the cause.',
      ],
    ]),
    ...findingsOf('memory', use, [
      share >= NEARLY_FULL && [
        share >= 1 ? 'fail' : 'warn',
        `${use} When it is full, new work is refused.`,
        'Raise maxmemory, or lower TICKWRIGHT_HISTORY_RUNS or TICKWRIGHT_HISTORY_AGE.',
      ],
    ]),
    ...findingsOf('timer', `Redis has hz ${hz}.`, [
      hz < PROMPT_HZ && [
        'warn',
        `Redis has hz ${hz}, so a tick may start up to ${Math.round(1000 / hz)} ms late.`,
        `Set hz ${PROMPT_HZ}.`,
      ],
    ]),
  ];
}
