import {
  type Context,
  ProxyTracer,
  type ProxyTracerProvider,
  ROOT_CONTEXT,
  type Span,
  SpanStatusCode,
  type Tracer,
  context,
  trace,
} from '@opentelemetry/api';
import { toInstant } from '@tickwright/core';
import type { CallResult, ToolCall } from '@tickwright/runtime';
import { hasFailedStatus } from '@tickwright/state';
import type { RunLease } from '../worker/execution-guard.ts';

/** The spans of one worker's stretch of a run: `tick`, `run` under it, and under that a `step` for each attempt. */
export class RunTrace {
  readonly #tracer: Tracer;
  readonly #tick: Span | undefined;
  readonly #run: Span;
  readonly #context: Context;

  /** Undefined while no tracer is registered, so that a storm makes no spans, attributes or contexts. */
  static start(lease: RunLease, clock: { now(): number }): RunTrace | undefined {
    const tracer = trace.getTracer('tickwright');
    return tracer instanceof ProxyTracer ? undefined : new RunTrace(tracer, lease, clock.now());
  }

  private constructor(tracer: Tracer, lease: RunLease, now: number) {
    const attributes = {
      'tickwright.task.id': lease.task?.id,
      'tickwright.run.id': lease.id,
      'tickwright.runtime': lease.runtimeId,
      'tickwright.tick': toInstant(lease.tick),
    };
    // The lateness is by Redis's clock, and the spans by this process's.
    const startTime = new Date(Date.now() - Math.max(0, now - lease.tick));
    this.#tracer = tracer;
    this.#tick = lease.isFromTick
      ? tracer.startSpan('tick', { attributes, startTime }, ROOT_CONTEXT)
      : undefined;
    const parent = this.#tick ? trace.setSpan(ROOT_CONTEXT, this.#tick) : ROOT_CONTEXT;
    this.#run = tracer.startSpan('run', { attributes }, parent);
    this.#run.setAttribute('tickwright.takeovers', lease.takeovers);
    this.#context = trace.setSpan(parent, this.#run);
  }

  /** The step's span is the active one inside the tool. An error's text stays out: it may hold users' data. */
  step({ tool, path, attempt }: ToolCall, call: () => Promise<CallResult>): Promise<CallResult> {
    const attributes = { 'tickwright.tool': tool, 'tickwright.step': path, 'tickwright.attempt': attempt };
    const span = this.#tracer.startSpan(`step ${tool}`, { attributes }, this.#context);
    const settled = context.with(trace.setSpan(this.#context, span), call);
    void settled.then((result) => {
      if (result.kind !== 'done') span.setStatus({ code: SpanStatusCode.ERROR, message: result.reason });
      span.end();
    });
    return settled;
  }

  /** `outcome` is a run's status, or a phrase whose details follow a colon. */
  end(outcome: string): void {
    const [status = outcome] = outcome.split(':');
    this.#run.setAttribute('tickwright.outcome', status);
    if (hasFailedStatus(status)) this.#run.setStatus({ code: SpanStatusCode.ERROR });
    this.#run.end();
    this.#tick?.end();
  }
}

/** A worker's process exits as soon as it has drained, before a batching exporter's next turn. */
export async function flushSpans(): Promise<void> {
  const provider = (trace.getTracerProvider() as Partial<ProxyTracerProvider>).getDelegate?.();
  await (provider as { forceFlush?: () => Promise<void> } | undefined)?.forceFlush?.();
}
