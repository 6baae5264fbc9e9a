export { type Api, type ApiOptions, startApi } from './start-api.ts';
export { loadWebhookSources } from './webhook/sources.ts';
