import type { VNode } from 'preact';

interface Props {
  used: number;
  most: number;
  show?: (amount: number) => string;
}

/** How much of something is in use. */
export function Meter({ used, most, show = (amount) => amount.toLocaleString() }: Props): VNode {
  return (
    <div class="meter">
      <p>
        {show(used)} of {show(most)}
      </p>
      <span class={`track ${used < most ? 'busy' : 'warn'}`}>
        {used > 0 && <span style={{ width: `${100 * Math.min(1, used / most)}%` }} />}
      </span>
    </div>
  );
}
