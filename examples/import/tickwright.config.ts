import { PermanentError, defineConfig, defineRoutine, defineTool } from 'tickwright';
import { z } from 'zod';

const contact = z.object({ line: z.number(), email: z.string() });

const read = defineTool({
  description: 'Stands in for an uploaded file, in which every thousandth address is broken',
  input: z.object({ lines: z.int().min(1).max(10_000) }),
  idempotent: true,
  run: ({ lines }) =>
    Array.from({ length: lines }, (_, index) => ({
      line: index + 1,
      email: (index + 1) % 1000 === 0 ? 'nobody' : `contact${index + 1}@example.com`,
    })),
});

const upsert = defineTool({
  description: 'Stands in for an upsert by address, which is safe to repeat',
  input: contact,
  idempotent: true,
  run: ({ line, email }) => {
    if (!email.includes('@')) throw new PermanentError(`line ${line}: "${email}" is not an address`);
    return line;
  },
});

const check = defineTool({
  description: 'Fails the import if any of its contacts failed',
  input: z.object({ errors: z.array(z.string()) }),
  idempotent: true,
  run: ({ errors }) => {
    if (errors.length > 0) throw new PermanentError(`${errors.length} failed: ${errors.join('; ')}`);
    return 'imported';
  },
});

const tell = defineTool({
  description: 'Tells the user; here it only goes to the log',
  input: z.object({ text: z.string() }),
  run: ({ text }, ctx) => {
    ctx.log.info(`told ${ctx.owner}: ${text}`);
  },
});

const importContact = defineRoutine({
  input: contact,
  steps: [{ tool: 'upsert', params: { line: '${{ input.line }}', email: '${{ input.email }}' } }],
});

const importFile = defineRoutine({
  input: z.object({ lines: z.number() }),
  steps: [
    { id: 'file', tool: 'read', params: { lines: '${{ input.lines }}' } },
    {
      id: 'contacts',
      call: 'importContact',
      forEach: 'steps.file',
      input: '${{ item }}',
      concurrency: 20,
      onItemError: 'continue',
    },
    {
      tool: 'check',
      params: { errors: '${{ steps.contacts.filter(c, c.status != "done").map(c, c.error) }}' },
    },
  ],
  onFailure: [{ tool: 'tell', params: { text: 'Your import needs a look. ${{ failure.error }}' } }],
});

export default defineConfig({
  runtimes: [
    { id: 'agent:contacts', tools: { read, upsert, check, tell }, routines: { importFile, importContact } },
  ],
});
