import { Gauge, type Histogram, Registry, collectDefaultMetrics } from 'prom-client';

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

/** `counts` has how many fell in each bucket and in no earlier one. */
export interface Series {
  labels: Record<string, string>;
  counts: number[];
  count: number;
  sum: number;
}

/** prom-client's histogram takes only single observations, and slowly, so this one gives the registry its buckets itself. */
export function histogramOf(name: string, help: string, bounds: number[], all: Series[]): Histogram {
  const values = all.flatMap(({ labels, counts, count, sum }) => {
    let below = 0;
    const buckets = [
      ...bounds.map((le, index) => ({ le, value: (below += counts[index] ?? 0) })),
      { le: '+Inf', value: count },
    ];
    return [
      ...buckets.map(({ le, value }) => ({ metricName: `${name}_bucket`, labels: { le, ...labels }, value })),
      { metricName: `${name}_sum`, labels, value: sum },
      { metricName: `${name}_count`, labels, value: count },
    ];
  });
  return { name, get: () => ({ name, help, type: 'histogram', values }) } as unknown as Histogram;
}

type Metric = Parameters<Registry['registerMetric']>[0];

/** The text of one scrape. It has a registry of its own, so a series that is gone is not shown again. */
export function expose(isRedisUp: boolean, metrics: Metric[]): Promise<string> {
  const registry = Registry.merge([processMetrics()]);
  const up = gaugeOf('tickwright_redis_up', 'Whether this process reaches Redis', Number(isRedisUp));
  for (const metric of [up, ...metrics]) registry.registerMetric(metric);
  return registry.metrics();
}
