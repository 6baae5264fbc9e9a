import {
  Client,
  type McpSubscription,
  type Notification,
  ProtocolError,
  ProtocolErrorCode,
  SdkHttpError,
  type SubscriptionFilter,
  type Transport,
} from '@modelcontextprotocol/client';
import { SECOND, messageOf } from '@tickwright/core';
import { endsWithin, redactPath, retryAfterError } from '@tickwright/runtime';
import type { Logger } from 'pino';
import { childTransport } from './child-transport.ts';
import { type Access, RejectedError } from './credential.ts';
import { HttpTransport, isStreamLost } from './http-transport.ts';

const CLIENT_INFO = { name: 'tickwright', version: '1' };
const STDERR_LINES_KEPT = 10;

interface SessionOptions extends Access {
  log: Logger;
  /** Gives up on opening. */
  signal: AbortSignal;
  timeout: number;
  onNotification?: (notification: Notification) => void;
}

/** One connection to a server, from its handshake to its end. It is never reopened. */
export class Session {
  readonly client: Client;
  /** Resolves, with the reason, once no new call should use it. */
  readonly retired: Promise<string>;
  readonly closed: Promise<void>;
  isRetired = false;
  calls = 0;

  readonly #transport: Transport;
  readonly #url: URL | undefined;
  readonly #stderr: string[] = [];
  #resolveRetired!: (reason: string) => void;
  #resolveClosed!: () => void;
  #closing: Promise<void> | undefined;

  /** Over HTTP the newest protocol is tried first. For a child that costs a second process, so it comes last. */
  static async open(
    options: SessionOptions,
    mode: 'auto' | 'legacy' = 'url' in options.server ? 'auto' : 'legacy',
  ): Promise<Session> {
    const { signal, timeout } = options;
    signal.throwIfAborted();
    const session = new Session(options, mode);
    // The SDK's probe for the protocol version does not watch the signal.
    const abort = (): void => void session.close();
    signal.addEventListener('abort', abort);
    try {
      await session.client.connect(session.#transport, { signal, timeout });
      return session;
    } catch (error) {
      await session.close();
      const isTooOld =
        error instanceof ProtocolError && error.code === Number(ProtocolErrorCode.UnsupportedProtocolVersion);
      if (isTooOld && mode === 'legacy') return await Session.open(options, 'auto');
      throw session.refusal(session.#withStderr(session.reasonOf(error)));
    } finally {
      signal.removeEventListener('abort', abort);
    }
  }

  private constructor({ server, credential, log, onNotification }: SessionOptions, mode: 'auto' | 'legacy') {
    this.retired = new Promise((resolve) => (this.#resolveRetired = resolve));
    this.closed = new Promise((resolve) => (this.#resolveClosed = resolve));
    this.#url = 'url' in server ? new URL(server.url) : undefined;
    this.#transport =
      'url' in server
        ? new HttpTransport(server, credential)
        : childTransport(server, (line) => {
            log.debug({ line }, 'an MCP server wrote to stderr');
            if (line.trim() && this.#stderr.push(line.slice(0, 300)) > STDERR_LINES_KEPT)
              this.#stderr.shift();
          });
    this.client = new Client(CLIENT_INFO, { versionNegotiation: { mode } });
    this.client.fallbackNotificationHandler = async (notification) => onNotification?.(notification);
    this.client.onclose = () => this.retire(this.#withStderr('the connection closed'));
    this.client.onerror = (error) => {
      if (isStreamLost(error)) this.retire('its stream of notifications broke');
    };
  }

  /** Of a child process. */
  get pid(): number | undefined {
    return (this.#transport as { pid?: number }).pid;
  }

  /** From the 2026 protocol on, a server sends only the notifications that `listen` asks for. */
  get needsListening(): boolean {
    return this.client.getProtocolEra() === 'modern';
  }

  async listen(filter: SubscriptionFilter): Promise<McpSubscription> {
    const subscription = await this.client.listen(filter);
    // A server that has nothing to offer may end the stream at once.
    if (Object.keys(subscription.honoredFilter).length === 0) return subscription;
    void subscription.closed.then((cause) => {
      if (cause !== 'local') this.retire('its stream of notifications ended');
    });
    return subscription;
  }

  async use<Result>(call: (client: Client) => Promise<Result>): Promise<Result> {
    this.calls += 1;
    try {
      return await call(this.client);
    } finally {
      this.calls -= 1;
      if (this.isRetired && this.calls === 0) void this.close();
    }
  }

  /** Without the path of the server's URL, which can hold a token. */
  reasonOf(error: unknown): string {
    return this.#url ? redactPath(reasonOf(error), this.#url) : reasonOf(error);
  }

  /** The error for a request that was turned away, with the delay that the server asked for. */
  refusal(message: string): Error {
    const { status, retryAfter = null } =
      this.#transport instanceof HttpTransport ? this.#transport.refused : {};
    if (status === 401) return new RejectedError(message);
    return retryAfterError(message, retryAfter, Date.now()) ?? new Error(message);
  }

  /** Closes once the calls in progress have ended: they may yet be answered. */
  retire(reason: string): void {
    if (this.isRetired) return;
    this.isRetired = true;
    this.#resolveRetired(reason);
    if (this.calls === 0) void this.close();
  }

  close(): Promise<void> {
    return (this.#closing ??= Promise.resolve()
      .then(() => this.#close())
      .finally(this.#resolveClosed));
  }

  async #close(): Promise<void> {
    this.retire('it was closed');
    if (this.#transport instanceof HttpTransport)
      await endsWithin(SECOND, this.#transport.terminateSession());
    await this.#transport.close();
  }

  #withStderr(reason: string): string {
    return this.#stderr.length > 0 ? `${reason}; its last output: ${this.#stderr.join('\n')}` : reason;
  }
}

/** With its first cause, since `fetch` and the SDK wrap the telling part. */
export function reasonOf(error: unknown): string {
  if (error instanceof SdkHttpError) return `status ${error.status}: ${error.message}`;
  let root = error;
  for (let depth = 0; depth < 5 && root instanceof Error && root.cause; depth++) root = root.cause;
  const [message, cause] = [messageOf(error), messageOf(root)];
  return message.includes(cause) ? message : `${message}: ${cause}`;
}
