import { type SettingsInput, TickwrightError } from '@tickwright/core';
import { MemoryStore, acceptWebhook, operateOn, sleep, startWorkerOn, surfaceFor } from '@tickwright/engine';
import { ATTEMPT_TIMEOUT, RETRIES, createCallers } from '../chaos/callers.ts';
import type { Call, Fire, Ledger } from '../chaos/evidence.ts';
import { configOf } from '../chaos/runtimes.js';
import { FaultyStore } from './faulty-store.ts';
import type { Network } from './network.ts';
import { Process } from './process.ts';

const ADMIN = { role: 'admin' } as const;
const RETRY_AFTER = 300;

/** Two APIs and three workers of the production code, and the callers outside them. */
export async function startFleet(
  network: Network,
  settings: SettingsInput,
  concurrency: number,
  ledger: Ledger,
) {
  const { clock, server } = network;
  const setup = { network, settings, onSurprise: (what: string) => ledger.surprises.push(what) };
  const calls: Call[] = [];
  const fires: Fire[] = [];
  const commitCounts: FaultyStore['commits'][] = [];
  let serial = 0;

  function openStore(process: Process, retryMode: 'prompt' | 'patient') {
    const store = new FaultyStore(setup, process, retryMode);
    commitCounts.push(store.commits);
    return store;
  }

  function startApi(process: Process) {
    const store = openStore(process, 'prompt');
    return { store, ...operateOn(store) };
  }

  function startWorker(process: Process) {
    const config = configOf({
      record: (entry) =>
        ('rewake' in entry ? fires : calls).push({ ...entry, at: clock.now(), worker: process.name }),
      sleep: (delay: number) => sleep(process, delay),
      newReceipt: () => `receipt-${serial++}`,
    });
    const started = startWorkerOn((retryMode) => openStore(process, retryMode), { config, concurrency });
    return { started, close: async () => (await started).close() };
  }

  /** A place in the fleet, which one process after another fills. */
  function startNode<Service extends { close(): Promise<void> }>(
    kind: string,
    start: (process: Process) => Service,
  ) {
    const spawn = () => {
      const process = new Process(`${kind}${serial++}`, clock);
      return { process, service: start(process) };
    };
    const node = {
      kind,
      ...spawn(),
      isRestarting: false,
      async restart(how: 'kill' | 'stop', downtime: number) {
        node.isRestarting = true;
        if (how === 'stop') await node.service.close();
        node.process.kill();
        await sleep(clock, downtime);
        Object.assign(node, spawn(), { isRestarting: false });
      },
    };
    return node;
  }

  const apis = [1, 2].map(() => startNode('api', startApi));
  const workers = [1, 2, 3].map(() => startNode('worker', startWorker));
  await Promise.all(workers.map(({ service }) => service.started));

  /** As the HTTP client does behind a load balancer. */
  async function viaAnyApi<Reply>(request: (api: ReturnType<typeof startApi>) => Promise<Reply>) {
    for (let failures = 0; ; failures += 1) {
      const { process, service } = apis[Math.floor(clock.random() * apis.length)]!;
      try {
        return await new Promise<Reply>((resolve, reject) => {
          const stopTimer = clock.start(ATTEMPT_TIMEOUT, () =>
            reject(new TickwrightError('unavailable', 'no reply came')),
          );
          process.run(() => void request(service).then(resolve, reject).finally(stopTimer));
        });
      } catch (error: any) {
        if (error.status !== 503 || failures === RETRIES) throw error;
      }
      await sleep(clock, RETRY_AFTER);
    }
  }

  // No fault reaches the one who gathers the evidence.
  const store = new MemoryStore(server, { settings }, 'prompt', clock, 'observer');
  const operator = operateOn(store);
  const observer = surfaceFor(operator, ADMIN);
  const client = surfaceFor(
    {
      followAs: operator.followAs,
      call(call, caller) {
        const repeatable = { idempotencyKey: `request-${serial++}`, ...call };
        return viaAnyApi((api) => api.call(repeatable, caller));
      },
    },
    ADMIN,
  );
  const postWebhook = (event: object, key: string) =>
    viaAnyApi((api) => api.withStore(() => acceptWebhook(api.store, event, key)));
  const clients = await createCallers({ client, postWebhook, ledger, time: clock }, observer.activity.follow);
  return { network, apis, workers, clients, observer, store, calls, fires, commitCounts };
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;
