import { SpanStatusCode, context, propagation, trace } from '@opentelemetry/api';
import { BatchSpanProcessor, InMemorySpanExporter, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { expect, onTestFinished, test } from 'vitest';
import { configWith, createWorld } from '../support/world.ts';

const tools = {
  traced: {
    async run({ name }) {
      await new Promise(setImmediate);
      trace.getTracer('tool').startSpan(name).end();
    },
  },
  flaky: {
    run: (_input, { attempt }) => (attempt === 1 ? Promise.reject(new Error('private words')) : 'ok'),
  },
  isInSpan: { run: () => trace.getActiveSpan() !== undefined },
};

/** It exports only when it is flushed. */
function registerTracer() {
  const exporter = new InMemorySpanExporter();
  const spanProcessors = [new BatchSpanProcessor(exporter, { scheduledDelayMillis: 600_000 })];
  new NodeTracerProvider({ spanProcessors }).register();
  onTestFinished(() => [trace, context, propagation].forEach((api) => api.disable()));
  return exporter;
}

test("spans nest from the tick to a tool's own, and a closing worker flushes them", async () => {
  const world = createWorld();
  const worker = await world.startWorker(configWith(tools));
  const exporter = registerTracer();
  const task = await world.register([
    { parallel: ['left', 'right'].map((name) => ({ tool: 'traced', params: { name } })) },
    { tool: 'flaky', retryDelay: '1ms' },
  ]);
  await world.fire(task);
  const [run] = await world.settled(task);
  await worker.close();

  const spans = exporter.getFinishedSpans();
  const parentOf = (span) =>
    spans.find((each) => each.spanContext().spanId === span.parentSpanContext?.spanId);
  const pathOf = (span) =>
    span ? `${pathOf(parentOf(span))}/${span.name} ${span.attributes['tickwright.step'] ?? ''}`.trim() : '';
  expect(spans.map(pathOf).sort()).toEqual([
    '/run',
    '/run/step flaky 1',
    '/tick',
    '/tick/run',
    '/tick/run/step flaky 1',
    '/tick/run/step traced 0.0',
    '/tick/run/step traced 0.0/left',
    '/tick/run/step traced 0.1',
    '/tick/run/step traced 0.1/right',
  ]);
  const named = (name) => spans.filter((span) => span.name === name);
  expect(named('tick')[0].startTime[0]).toBeCloseTo(world.tick / 1000, -1);
  expect(named('run').map(({ attributes }) => attributes)).toMatchObject(
    ['WAITING', 'SUCCESS'].map((outcome) => ({
      'tickwright.task.id': task.id,
      'tickwright.run.id': run.id,
      'tickwright.outcome': outcome,
    })),
  );
  expect(named('step flaky').map(({ status }) => status)).toEqual([
    { code: SpanStatusCode.ERROR, message: 'step_failed' },
    { code: SpanStatusCode.UNSET },
  ]);
});

test('a tool runs in no span until a tracer is registered', async () => {
  // A context manager alone would carry even the spans of the API's no-op tracer.
  registerTracer();
  trace.disable();
  const world = createWorld();
  await world.startWorker(configWith(tools));
  const task = await world.register([{ tool: 'isInSpan' }]);
  const isInSpan = async () => (await world.ended(await world.engine.tasks.run(task.id))).steps[0].output;
  expect(await isInSpan()).toBe(false);
  registerTracer();
  expect(await isInSpan()).toBe(true);
});
