import { type ApiOptions, loadWebhookSources } from '@tickwright/api';
import { readDocument } from '../files/document.ts';
import { type Env, read } from '../read-variable.ts';

/** They are checked here as well as by the API, so that a fault has its line. */
export async function readWebhookSources(env: Env): Promise<ApiOptions['webhookSources']> {
  const file = read(env, 'TICKWRIGHT_WEBHOOK_SOURCES_FILE');
  if (file === undefined) return undefined;
  const document = await readDocument(file, process.stdin);
  try {
    loadWebhookSources(document.value);
    return document.value as ApiOptions['webhookSources'];
  } catch (error) {
    throw document.locate(error, []);
  }
}
