import { EventEmitter, once, setMaxListeners } from 'node:events';
import type { Notification, Tool } from '@modelcontextprotocol/client';
import { backOff } from '@tickwright/client';
import { MINUTE, SECOND, SYSTEM_OWNER, type ToolInfo } from '@tickwright/core';
import {
  Keyring,
  type McpServerConfig,
  RetryAfterError,
  type Runtime,
  type ToolSource,
  endsWithin,
  oneAtATime,
  concealSettings,
} from '@tickwright/runtime';
import type { Logger } from 'pino';
import { type Access, withCredential } from './credential.ts';
import { withNumericBounds } from './long-numbers.ts';
import { Session, reasonOf } from './session.ts';

/** Long enough for `npx` to fetch a server. */
const OPEN_TIMEOUT = MINUTE;
const CALL_PATIENCE = 5 * SECOND;
const LIST_INTERVAL = 30 * SECOND;
/** A session that ends sooner counts as a failure, or a server that crashes after its handshake would never be backed off from. */
const STABLE_AFTER = 10 * SECOND;

interface Events {
  /** An attempt to connect has ended, well or badly, or the session has. */
  settled: [];
  notification: [Notification];
}

/** Keeps a session with one server open, and a runtime's list of its tools current. */
export class Connection extends EventEmitter<Events> {
  readonly runtimeId: string;
  readonly name: string;
  readonly server: McpServerConfig;
  readonly log: Logger;
  /** Of `system:system`, as whom this session is opened. */
  readonly keyring: Keyring;
  definitions = new Map<string, Tool>();

  readonly #source: ToolSource;
  readonly #closed = new AbortController();
  readonly #sessions = new Set<Session>();
  #session: Session | undefined;
  #skipBackOff = new AbortController();
  #nextAttempt: Promise<unknown> | undefined;
  #trouble: string | undefined;
  /** Until when the server has asked to be left alone. */
  #notBefore = 0;
  #running: Promise<void> | undefined;

  constructor(runtime: Runtime, source: ToolSource, log: Logger) {
    super();
    this.runtimeId = runtime.config.id;
    this.name = source.name;
    this.server = source.server;
    this.keyring = new Keyring(SYSTEM_OWNER, runtime.credentials);
    concealSettings(source.server, this.keyring);
    this.log = this.keyring.guardLog(log.child({ runtime: this.runtimeId, mcpServer: source.name }));
    this.#source = source;
    // Each session that is opening listens to it.
    setMaxListeners(0, this.#closed.signal);
  }

  get session(): Session | undefined {
    return this.#session?.isRetired ? undefined : this.#session;
  }

  /** Resolves when the first attempt has ended. */
  async start(): Promise<void> {
    const settled = this.#settled();
    this.#running = this.#keepOpen();
    await settled;
  }

  /** A caller cuts the back-off short, and waits a little for the attempt. */
  async awaitSession(): Promise<Session> {
    if (!this.session && !this.#closed.signal.aborted) {
      this.#skipBackOff.abort();
      await endsWithin(CALL_PATIENCE, this.#settled());
    }
    if (this.session) return this.session;
    const message = this.keyring.redactText(this.#trouble ?? 'it is still starting');
    throw this.#notBefore > Date.now()
      ? new RetryAfterError(message, new Date(this.#notBefore))
      : new Error(message);
  }

  /** A session that this connection closes with itself. */
  async open(
    access: Access,
    timeout: number,
    onNotification?: (notification: Notification) => void,
  ): Promise<Session> {
    const { log } = this;
    const signal = this.#closed.signal;
    const session = await Session.open({ ...access, log, signal, timeout, onNotification });
    this.#sessions.add(session);
    void session.closed.then(() => this.#sessions.delete(session));
    return session;
  }

  async close(): Promise<void> {
    this.#closed.abort();
    this.#skipBackOff.abort();
    await Promise.all([this.#running, ...[...this.#sessions].map((session) => session.close())]);
  }

  #settled(): Promise<unknown> {
    return (this.#nextAttempt ??= once(this, 'settled').finally(() => (this.#nextAttempt = undefined)));
  }

  async #keepOpen(): Promise<void> {
    const { signal } = this.#closed;
    for (let failures = 0; !signal.aborted; failures++) {
      const trouble = await this.#serve(() => (failures = 0)).catch((error: unknown) => {
        if (error instanceof RetryAfterError) this.#notBefore = Date.now() + error.delayMs;
        return reasonOf(error);
      });
      if (signal.aborted) return;
      if (trouble !== this.#trouble)
        this.log.warn({ error: trouble }, 'an MCP server is out of reach; reconnecting');
      this.#trouble = trouble;
      this.#skipBackOff = new AbortController();
      this.emit('settled');
      await backOff(0, signal);
      if (failures > 0) await backOff(failures, this.#skipBackOff.signal);
    }
  }

  /** Resolves, with the reason, when the session is of no more use. */
  async #serve(onStable: () => void): Promise<string> {
    let session: Session | undefined = undefined;
    const list = oneAtATime(async () => session && this.#listTools(session));
    const refresh = (): void =>
      void list().catch((error: unknown) => session?.retire(session.reasonOf(error)));
    const hear = (notification: Notification): void => {
      if (notification.method === 'notifications/tools/list_changed') refresh();
      if (session?.isRetired === false) this.emit('notification', notification);
    };
    session = await withCredential(this.server, { keyring: this.keyring, lookUp: 'find' }, (access) =>
      this.open(access, OPEN_TIMEOUT, hear),
    );
    // Listing again notices a server that went away in silence, or that never says when its tools change.
    const poll = setInterval(() => session.calls === 0 && refresh(), LIST_INTERVAL);
    const stable = setTimeout(onStable, STABLE_AFTER);
    try {
      const hasChangingTools = session.client.getServerCapabilities()?.tools?.listChanged;
      if (session.needsListening && hasChangingTools) await session.listen({ toolsListChanged: true });
      await list();
      this.#session = session;
      this.#trouble = undefined;
      this.log.info({ tools: this.definitions.size, serverPid: session.pid }, 'connected to an MCP server');
      this.emit('settled');
      return await session.retired;
    } catch (error) {
      throw session.refusal(session.reasonOf(error));
    } finally {
      clearInterval(poll);
      clearTimeout(stable);
      session.retire('its tools could not be listed');
    }
  }

  async #listTools({ client }: Session): Promise<void> {
    const hasTools = client.getServerCapabilities()?.tools;
    const tools = hasTools ? (await client.listTools(undefined, { cacheMode: 'bypass' })).tools : [];
    this.definitions = new Map(
      tools.map((tool) => [tool.name, { ...tool, inputSchema: withNumericBounds(tool.inputSchema) }]),
    );
    this.#source.list(this.keyring.redact([...this.definitions.values()].map(infoOf)) as ToolInfo[]);
  }
}

function infoOf({ name, description, inputSchema, annotations }: Tool): ToolInfo {
  const idempotent = annotations?.readOnlyHint === true || annotations?.idempotentHint === true;
  return { name, description, idempotent, inputSchema };
}
