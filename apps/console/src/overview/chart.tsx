import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { clockTime } from '../format.ts';

const TIME_LABELS = 6;

export interface Scale {
  /** Evenly spaced, from the bottom. */
  labels: string[];
  /** A value's height in the plot, as a percentage. */
  heightOf: (value: number) => string;
}

interface Props<Span> {
  title: string;
  legend?: ComponentChildren;
  spans: Span[];
  scale: Scale;
  marks: (span: Span) => ComponentChildren;
  /** A span's values in words. */
  describe: (span: Span) => string;
  /** Shown over a plot that has no marks. */
  blank: string | false;
}

/** A column per span of time. The pointer and the arrow keys read one out. */
export function Chart<Span extends { from: string; to: string }>(props: Props<Span>): VNode {
  const { title, legend, spans, scale, marks, describe, blank } = props;
  const [chosen, setChosen] = useState<number>();
  const span = chosen === undefined ? undefined : spans[chosen];
  const labelEvery = Math.round(spans.length / TIME_LABELS);
  const onKeyDown = ({ key }: KeyboardEvent): void => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step)
      setChosen((old) =>
        Math.max(0, Math.min(spans.length - 1, old === undefined ? spans.length - 1 : old + step)),
      );
  };
  return (
    <section class="card chart" aria-label={title}>
      <h2>{title}</h2>
      <p class="readout muted" aria-live="polite">
        {span ? `${clockTime(span.from)} to ${clockTime(span.to)}: ${describe(span)}` : legend}
      </p>
      <div class="scale muted" aria-hidden="true">
        {scale.labels.map((label) => (
          <div>
            <span>{!blank && label}</span>
          </div>
        ))}
      </div>
      <div
        class="plot"
        role="group"
        aria-label={`${title}; the arrow keys read it out`}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onBlur={() => setChosen(undefined)}
        onPointerLeave={() => setChosen(undefined)}
      >
        {spans.map((each, index) => (
          <div class={index === chosen ? 'column chosen' : 'column'} onPointerEnter={() => setChosen(index)}>
            {marks(each)}
            {index % labelEvery === Math.floor(labelEvery / 2) && (
              <time class="muted">{clockTime(each.from)}</time>
            )}
          </div>
        ))}
        {blank && <p class="blank muted">{blank}</p>}
      </div>
    </section>
  );
}

export function Key({ mark, children }: { mark: string; children: string }): VNode {
  return <span class={`key ${mark}`}>{children}</span>;
}
