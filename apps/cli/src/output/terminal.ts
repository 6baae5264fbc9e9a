import type { Env } from '../read-variable.ts';
import { visible } from './visible.ts';

type Stream = NodeJS.WritableStream & { isTTY?: boolean };

/** What a command has of its process. */
export interface Surroundings {
  env: Env;
  stdin: NodeJS.ReadableStream & { isTTY?: boolean };
  stdout: Stream;
  stderr: Stream;
}

const ERASE_LINE = '\r\x1b[K';
/** A log gets a line of progress this often, and none from work that is over sooner. */
const LOGGED_PROGRESS_MS = 2000;

/** Every line of a command goes out through here, so none carries an escape of someone else's. */
export class Terminal {
  /** Resolves when the reader has gone, as `head` does. */
  readonly closed: Promise<void>;
  isClosed = false;
  readonly #stdout: Stream;
  readonly #stderr: Stream;
  #hasProgress = false;
  #loggedAt = performance.now();

  constructor({ stdout, stderr }: Surroundings) {
    [this.#stdout, this.#stderr] = [stdout, stderr];
    this.closed = new Promise((resolve) => stdout.on('error', () => resolve()));
    stderr.on('error', () => undefined);
  }

  /** Waits for the reader, so that a long output never piles up in memory. */
  async print(lines: string[]): Promise<void> {
    this.endProgress();
    if (this.isClosed || lines.length === 0) return;
    const error = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) =>
      this.#stdout.write(textOf(lines), resolve),
    );
    if (error?.code === 'EPIPE') this.isClosed = true;
    else if (error) throw error;
  }

  printJson(value: unknown): Promise<void> {
    return this.print(JSON.stringify(value, null, 2).split('\n'));
  }

  /** For the person rather than for the pipe. */
  note(...lines: string[]): void {
    this.endProgress();
    this.#stderr.write(textOf(lines));
  }

  progress(text: string): void {
    if (this.#stderr.isTTY) {
      this.#stderr.write(ERASE_LINE + visible(text));
      this.#hasProgress = true;
    } else if (performance.now() - this.#loggedAt >= LOGGED_PROGRESS_MS) {
      this.note(text);
      this.#loggedAt = performance.now();
    }
  }

  endProgress(): void {
    if (this.#hasProgress) this.#stderr.write(ERASE_LINE);
    this.#hasProgress = false;
  }
}

function textOf(lines: string[]): string {
  return lines.map((line) => `${visible(line)}\n`).join('');
}
