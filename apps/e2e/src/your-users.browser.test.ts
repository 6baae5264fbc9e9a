import { build } from 'tsdown';
import { expect, it } from 'vitest';
import { API_ADMIN_KEY, askForApproval, startPlatform } from './support/api.ts';
import { openPage } from './support/browser.ts';
import { serveLocally } from './support/local-server.ts';
import { pathOf } from './support/manual.ts';

const runtime = 'agent:demo';

/** A platform's own site, on an origin of its own, whose page has the client as `createClient`. */
async function serveSite() {
  const [bundle] = await build({
    entry: pathOf('dist/client.js'),
    config: false,
    platform: 'browser',
    // cron-parser maps its `fs` to nothing for browsers, which this bundler cannot follow. The client never reaches it.
    deps: { alwaysBundle: [/^(?!fs\b)/], neverBundle: [/^fs\b/], onlyBundle: false },
    dts: false,
    write: false,
    clean: false,
    logLevel: 'error',
  });
  const html = `<script type="module">Object.assign(window, await import('/client.js'))</script>`;
  const origin = await serveLocally(({ url }, response) => {
    const chunk = bundle.chunks.find(({ fileName }) => url === `/${fileName}`);
    response
      .writeHead(200, { 'content-type': chunk ? 'text/javascript' : 'text/html' })
      .end(chunk?.code ?? html);
  });
  const open = async (page, address = origin) => {
    await page.goto(address);
    await page.waitForFunction('window.createClient');
  };
  return { origin, open };
}

it("a page of another origin follows its own user's run with a short-lived key, and can read nobody else's", async () => {
  const site = await serveSite();
  const api = await startPlatform({ settings: { corsOrigins: site.origin } });
  const backend = api.clientFor((await api.admin.keys.create({ role: 'service', runtimes: [runtime] })).key);
  const routine = [
    { waitFor: { eventType: 'go', eventKey: 'now' } },
    { tool: 'greet', params: { name: 'you' } },
  ];
  const [own, foreign] = await Promise.all(
    ['user:alice', 'user:bob'].map((owner) => backend.as(owner).runs.start({ runtime, routine })),
  );
  const keyFor = async (expiresIn) =>
    (
      await backend.keys.create({
        role: 'owner',
        owner: 'user:alice',
        runtimes: [runtime],
        expiresIn,
        readOnly: true,
      })
    ).key;
  const page = await openPage();
  const follow = (key) =>
    page.evaluate(
      async (options) => {
        Object.assign(window, { mine: createClient({ ...options, retries: 0 }), heard: [], errors: [] });
        await mine.activity.follow((each) => heard.push(each), { onError: ({ code }) => errors.push(code) });
      },
      { url: api.url, key },
    );
  const outcomeOf = (call: string) => page.evaluate(`${call}.then(() => 'ok', ({ code }) => code)`);

  await site.open(page);
  await follow(await keyFor('5m'));
  expect(await outcomeOf(`mine.runs.cancel('${own.id}')`)).toBe('forbidden');
  // Bob's ends first, so all its activity is before the end of Alice's.
  for (const { id, owner } of [foreign, own]) {
    await expect.poll(async () => (await backend.runs.get(id)).status).toBe('WAITING');
    await backend.as(owner).events.send({ eventType: 'go', eventKey: 'now' });
    expect(await backend.runs.wait(id)).toMatchObject({ status: 'SUCCESS' });
  }
  await page.waitForFunction(`heard.some(({ type }) => type === 'task.completed')`);
  expect(await page.evaluate('[...new Set(heard.map(({ runId }) => runId))]')).toEqual([own.id]);
  expect(await page.evaluate(`mine.runs.wait('${own.id}')`)).toMatchObject({ output: 'Hello you' });
  expect(await page.evaluate('mine.runs.list()')).toMatchObject({ items: [{ id: own.id }] });
  expect(await outcomeOf(`mine.runs.get('${foreign.id}')`)).toBe('not_found');
  expect(await outcomeOf(`mine.as('user:bob').runs.list()`)).toBe('forbidden');

  await site.open(page);
  await follow(await keyFor('3s'));
  await page.waitForFunction('errors.length > 0');
  expect([await page.evaluate('errors'), await outcomeOf('mine.runs.list()')]).toEqual([
    ['unauthorized'],
    'unauthorized',
  ]);

  await site.open(page, site.origin.replace('127.0.0.1', 'localhost'));
  await expect(follow(await keyFor('5m'))).rejects.toThrow('cannot reach the API');
});

it("a listed origin can neither read nor write with the console's cookie", async () => {
  const origin = await serveLocally((_request, response) => response.end());
  const api = await startPlatform({ settings: { corsOrigins: origin } });
  const { id } = await askForApproval(api);
  const page = await openPage();
  await page.goto(`${api.url}/admin/sign-in?next=/livez`);
  await page.getByLabel('Admin or viewer key').fill(API_ADMIN_KEY);
  await page.getByRole('button', { name: 'Sign in' }).click();
  await page.waitForURL('**/livez');
  const send = (path, method) =>
    page.evaluate(
      ([url, method]) =>
        fetch(url, { method, credentials: 'include' }).then(
          ({ status }) => status,
          () => 'blocked',
        ),
      [api.url + path, method],
    );
  expect(await send('/v1/runs', 'GET')).toBe(200);

  // Another port is the same site, so the browser does send the cookie.
  await page.goto(origin);
  expect([await send('/v1/runs', 'GET'), await send(`/v1/approvals/${id}/approve`, 'POST')]).toEqual([
    'blocked',
    'blocked',
  ]);
  expect((await api.admin.approvals.get(id)).status).toBe('pending');
});

it('an approval link answers once, for its own approver, and fetching it answers nothing', async () => {
  const api = await startPlatform();
  const prompt =
    'Refund <b>12</b> orders?\n</blockquote><img src="/x" onerror="document.title = 1"> &amp; "more"';
  const { id, runId, linkOf } = await askForApproval(api, { prompt });
  const [kim, lee] = [await linkOf('user:kim'), await linkOf('user:lee')];
  const page = await openPage();
  const otherTab = await page.context().browser().newPage();
  const [requests, complaints] = [[], []];
  page.on('request', (request) =>
    requests.push([request.method(), request.url(), request.headers().referer || '']),
  );
  page.on('console', (message) => complaints.push(message.text()));
  const press = async (tab, name, heading) => {
    await tab.getByRole('button', { name }).click();
    await tab.getByRole('heading', { name: heading, exact: true }).waitFor();
  };

  for (const method of ['HEAD', 'GET']) expect((await fetch(lee, { method })).status).toBe(200);
  await Promise.all([page.goto(lee), otherTab.goto(kim)]);
  expect(await page.locator('blockquote').textContent()).toBe(prompt);
  expect(await page.locator('main').innerText()).toContain('You answer as user:lee');
  expect((await api.admin.approvals.get(id)).status).toBe('pending');

  await page.getByLabel('Comment').fill('Sums checked');
  await press(page, 'Approve', 'Approved');
  await press(otherTab, 'Deny', 'Already approved');
  expect((await api.admin.runs.wait(runId)).steps[0].output).toMatchObject({
    decision: 'approved',
    by: 'user:lee',
    comment: 'Sums checked',
  });
  expect([requests, complaints]).toEqual([
    [
      ['GET', lee, ''],
      ['POST', lee, ''],
    ],
    [],
  ]);
  expect((await page.goto(lee)).status()).toBe(410);
  expect(await page.getByRole('button').count()).toBe(0);
});
