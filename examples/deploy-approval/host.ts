import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { type HookResult, createClient, createHookRunner, formatPendingRewakes } from 'tickwright';
import { startApprovalService } from './approval-service.ts';
import config from './tickwright.config.ts';

const { TICKWRIGHT_URL: url = 'http://127.0.0.1:7420', TICKWRIGHT_WEBHOOK_SECRET: secret } = process.env;
if (!secret) throw new Error('set TICKWRIGHT_WEBHOOK_SECRET to the secret that Tickwright was started with');

const runtime = 'agent:deployer';
const client = createClient({ url });
const hooks = createHookRunner({ config, runtime, client });
const service = await startApprovalService(`${url}/rewake/events`, secret);

// The correlation leads a late answer back to the chat that asked.
const chat = randomUUID();
const answers = new EventEmitter();
const following = await client.activity.follow(
  ({ correlation, result }) => answers.emit(String(correlation), result),
  {
    types: ['rewake.fired'],
  },
);

async function tryDeploy(): Promise<boolean> {
  const toolInput = { service: 'billing', version: '1.4.2' };
  const call = { owner: 'user:alice', correlation: chat, toolName: 'deploy', toolInput };
  const { decision, feedback, refused } = await hooks.run('preTool', call);
  if (refused[0]) throw new Error(`no answer will come: ${refused[0].error}`);
  console.log(decision === 'allow' ? 'host: deployed billing 1.4.2' : `host: denied: ${feedback ?? ''}`);
  return decision === 'allow';
}

const answer = once(answers, chat) as Promise<[HookResult]>;
if (!(await tryDeploy())) {
  console.log(formatPendingRewakes((await client.rewakes.list({ runtime })).items, Date.now()));
  const [{ decision }] = await answer;
  console.log(`host: heard rewake.fired with ${decision ?? 'no decision'}`);
  if (decision === 'allow') await tryDeploy();
}

await Promise.all([following.close(), hooks.close()]);
service.close();
