import { Gauge, Registry, collectDefaultMetrics } from 'prom-client';

export const METRICS_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

export type Sample = [labels: Record<string, string>, value: number];

/** Gauges that are named like counters, which `promtool check metrics` refuses. Each has a twin without the suffix. */
const MISNAMED = ['handles', 'requests', 'resources'].map((kind) => `nodejs_active_${kind}_total`);

let processRegistry: Registry | undefined;

/** Its observers cannot be stopped, so a process has one set, and only from its first scrape on. */
function processMetrics(): Registry {
  if (processRegistry) return processRegistry;
  processRegistry = new Registry();
  collectDefaultMetrics({ register: processRegistry });
  for (const name of MISNAMED) processRegistry.removeSingleMetric(name);
  return processRegistry;
}

export function gaugeOf(name: string, help: string, samples: number | Sample[]): Gauge {
  const all: Sample[] = typeof samples === 'number' ? [[{}, samples]] : samples;
  const gauge = new Gauge({ name, help, labelNames: Object.keys(all[0]?.[0] ?? {}), registers: [] });
  for (const [labels, value] of all) gauge.set(labels, value);
  return gauge;
}

type Metric = Parameters<Registry['registerMetric']>[0];

/** The text of one scrape. It has a registry of its own, so a series that is gone is not shown again. */
export function expose(isRedisUp: boolean, metrics: Metric[]): Promise<string> {
  const registry = Registry.merge([processMetrics()]);
  const up = gaugeOf('tickwright_redis_up', 'Whether this process reaches Redis', Number(isRedisUp));
  for (const metric of [up, ...metrics]) registry.registerMetric(metric);
  return registry.metrics();
}
