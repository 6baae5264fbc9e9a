import { createClient } from 'tickwright/client';

const client = createClient();

const kim = client.as('user:kim');
for (const { id, prompt } of (await kim.approvals.list()).items) {
  await kim.approvals.approve(id);
  console.log(`approved: ${prompt}`);
}

await client
  .as('service:shop')
  .events.send({ eventType: 'batch.settled', eventKey: 'batch-1', payload: { ok: true } });
