import { beforeAll, expect, it } from 'vitest';
import { type Platform, askForApproval, startPlatform } from './support/api.ts';
import { eventually } from './support/index.ts';

const runtimes = ['agent:demo'];
let api: Platform;

beforeAll(async () => {
  api = await startPlatform({ settings: { partitions: 3 } });
});

async function visit(url: string, form?: Record<string, string>) {
  const response = await fetch(url, form && { method: 'POST', body: new URLSearchParams(form) });
  return { status: response.status, headers: response.headers, text: await response.text() };
}

it('goes to an admin, a service key of its runtime, and its own approver', async () => {
  const { id, linkOf } = await askForApproval(api);
  const ask = async (fields, owner?) => {
    const client = api.clientFor((await api.admin.keys.create(fields)).key);
    const asked = (owner ? client.as(owner) : client).approvals.link(id, { approver: 'user:kim' });
    return asked.then(
      ({ url }) => url,
      ({ code }) => code,
    );
  };
  const [url, service] = [await linkOf('user:kim'), { role: 'service', runtimes }];
  const ownerKey = (owner) => ({ role: 'owner', owner, runtimes });

  expect([await ask(service), await ask(service, 'user:kim'), await ask(ownerKey('user:kim'))]).toEqual([
    url,
    url,
    url,
  ]);
  const refused = [
    { role: 'viewer' },
    ownerKey('user:alice'),
    ownerKey('user:lee'),
    { ...ownerKey('user:kim'), readOnly: true },
  ];
  for (const fields of refused) expect(await ask(fields)).toBe('forbidden');
  expect(await ask(service, 'user:alice')).toBe('forbidden');
  for (const fields of [ownerKey('user:bob'), { role: 'service', runtimes: ['agent:other'] }])
    expect(await ask(fields)).toBe('not_found');
  await expect(linkOf('user:alice')).rejects.toMatchObject({ code: 'invalid_request', field: 'approver' });
});

it('is the same from two nodes that are asked at once, and starts with the public URL', async () => {
  const { id, linkOf } = await askForApproval(api);
  const other = await api.addApi({ settings: { ...api.settings, publicUrl: 'https://example.com/tw/' } });
  const [here, there] = await Promise.all([
    linkOf('user:kim'),
    other.admin.approvals.link(id, { approver: 'user:kim' }),
  ]);
  expect(there.url).toBe(here.replace(api.url, 'https://example.com/tw'));
});

it('works for no other approver or approval, and not when it is cut short', async () => {
  const [first, second] = [await askForApproval(api), await askForApproval(api)];
  const url = await first.linkOf('user:kim');
  await second.linkOf('user:kim');
  const changed = [
    url.replace('-0-', '-1-'),
    url.replace('-0-', '-2-'),
    url.replace(first.id, second.id),
    url.slice(0, -1),
    `${api.url}/approve/`,
  ];
  for (const each of changed)
    for (const form of [undefined, { decision: 'approve' }])
      expect(await visit(each, form)).toMatchObject({
        status: 404,
        text: expect.stringContaining('does not work'),
      });
  expect((await visit(`${url}?decision=approve`)).status).toBe(200);
  expect((await visit(`${url}?decision=approve`, {})).status).toBe(422);
  expect((await visit(url, { decision: 'approve', comment: 'x'.repeat(1001) })).status).toBe(422);
  for (const { id } of [first, second]) expect((await api.admin.approvals.get(id)).status).toBe('pending');
});

it('counts one of many answers at once, with a comment of the longest kind, and is kept out of sight', async () => {
  const { id, runId, linkOf } = await askForApproval(api);
  const links = [await linkOf('user:kim'), await linkOf('user:lee')];
  const form = { decision: 'approve', comment: `${'한'.repeat(998)}\r\n글` };
  const answers = await Promise.all([...links, ...links].map((url) => visit(url, form)));
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 410, 410, 410]);
  const by = ['user:kim', 'user:lee'][answers.findIndex(({ status }) => status === 200) % 2];
  const run = await api.admin.runs.wait(runId);
  expect(run.steps[0].output).toMatchObject({
    decision: 'approved',
    by,
    comment: form.comment.replace('\r', ''),
  });
  for (const { headers } of answers)
    expect([headers.get('referrer-policy'), headers.get('cache-control')]).toEqual([
      'no-referrer',
      'no-store',
    ]);
  const shown = JSON.stringify([api.logs, run, await api.admin.approvals.get(id)]);
  expect(shown).not.toMatch(new RegExp(`linkSecret|${links.map((url) => url.slice(-64)).join('|')}`));
});

it.each([
  ['was withdrawn', {}, ({ runId }) => api.admin.runs.cancel(runId)],
  ['Already denied', {}, ({ id }) => api.admin.approvals.deny(id)],
  [
    'has expired',
    { timeout: '1s' },
    ({ id }) => eventually(async () => (await api.admin.approvals.get(id)).status !== 'pending'),
  ],
])('dies with the approval, and says "%s"', async (words, approval, end) => {
  const asked = await askForApproval(api, approval);
  const url = await asked.linkOf('user:kim');
  await end(asked);
  for (const form of [undefined, { decision: 'approve' }]) {
    const { status, text } = await visit(url, form);
    expect([status, text.includes(words), text.includes('Refund?')]).toEqual([410, true, false]);
  }
  await expect(asked.linkOf('user:kim')).rejects.toMatchObject({ code: 'conflict' });
});
