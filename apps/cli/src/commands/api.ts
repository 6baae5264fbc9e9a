import { Command } from 'commander';

export const apiCommand = new Command('api')
  .description('Serve the HTTP API and the queue dashboard')
  .addHelpText(
    'after',
    `
Needs REDIS_URL and TICKWRIGHT_ADMIN_KEY. Listens on HOST (127.0.0.1) and PORT (7420).
TICKWRIGHT_WEBHOOK_SECRET switches the webhook on.
TICKWRIGHT_WEBHOOK_SOURCES_FILE lists senders such as GitHub.

Example:
  REDIS_URL=redis://localhost TICKWRIGHT_ADMIN_KEY_FILE=admin-key tickwright api`,
  )
  .action(async () => {
    const { serveApi } = await import('../service/serve-api.ts');
    await serveApi(process.env);
  });
