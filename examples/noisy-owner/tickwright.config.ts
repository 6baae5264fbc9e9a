import { defineConfig, defineTool } from 'tickwright';

const PRINTER_URL = process.env.PRINTER_URL ?? 'http://127.0.0.1:7432';

const printReport = defineTool({
  description: "Has the owner's report printed, by a slow service that takes five requests at once",
  idempotent: true,
  concurrency: 5,
  async run(_, { owner, signal }) {
    const response = await fetch(PRINTER_URL, { method: 'POST', body: owner, signal });
    if (!response.ok) throw new Error(`the printer answered ${response.status}`);
    return response.text();
  },
});

export default defineConfig({
  runtimes: [{ id: 'agent:reports', tools: { 'report.print': printReport } }],
});
