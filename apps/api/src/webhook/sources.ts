import {
  type JsonObject,
  TickwrightError,
  eventKeySchema,
  eventTypeSchema,
  explainIssues,
  fieldError,
  formatPath,
  isTemplate,
  messageOf,
  onlyVariables,
  ownerSchema,
  parseInput,
  quote,
  renderTemplate,
  templateFault,
} from '@tickwright/core';
import { z } from 'zod';
import { type Delivery, SCHEMES, SENDERS, deliveryIdOf } from './senders.ts';

const SHORTEST_SECRET = 16;
const NAME = /^[A-Za-z0-9][\w-]{0,63}$/;
const isVariable = onlyVariables(['body', 'headers']);

function faultOfTemplate(text: string, literal: z.ZodType): string | undefined {
  if (/(?<!\$)\{\{\s*(body|headers)\b|\$\{\s*(body|headers)\b/.test(text))
    return 'would not be filled in; write a template as ${{ body.id }}';
  if (!isTemplate(text)) return explainIssues(literal, text)[0]?.message;
  return templateFault(text, (reference) => {
    const { variable, field = '' } = reference;
    const isCapitalized = variable === 'headers' && field !== field.toLowerCase();
    return isCapitalized
      ? `write the header in lower case, ${quote(field.toLowerCase())}`
      : isVariable(reference);
  });
}

function templateOf(literal: z.ZodType): z.ZodString {
  return z.string().superRefine((text, context) => {
    const message = faultOfTemplate(text, literal);
    if (message) context.addIssue({ code: 'custom', message });
  });
}

const secretSchema = z
  .string()
  .min(SHORTEST_SECRET, `needs at least ${SHORTEST_SECRET} characters`)
  .refine((secret) => secret === secret.trim(), 'starts or ends with white space; remove it')
  .refine(
    (secret) => !/^\$\{.*\}$|^\$[A-Z_]+$/.test(secret),
    'variables are not filled in; write the secret itself',
  );

const sourceSchema = z.strictObject({
  scheme: z.enum(SCHEMES),
  secret: z.union(
    [secretSchema, z.array(secretSchema).min(1)],
    'takes text, or a list of texts during a rotation',
  ),
  eventType: templateOf(eventTypeSchema),
  eventKey: templateOf(eventKeySchema),
  owner: templateOf(ownerSchema).optional(),
});
export type WebhookSourceConfig = z.infer<typeof sourceSchema>;

/** What a delivery comes to: an answer that the sender asked for, or an event. */
export type Received = { answer: JsonObject } | { event: JsonObject; id: string };

/** One sender's address. */
export class WebhookSource {
  readonly #config: WebhookSourceConfig;
  readonly #faultOf: (delivery: Delivery) => string | undefined;

  /** Throws a problem whose field starts with the name. */
  constructor(name: string, config: unknown) {
    if (!NAME.test(name))
      throw fieldError(
        'invalid_request',
        formatPath([name]),
        'a name takes up to 64 letters, digits, dashes and underscores',
      );
    this.#config = parseInput(sourceSchema, config, [name]);
    try {
      this.#faultOf = SENDERS[this.scheme].verifier([this.#config.secret].flat());
    } catch (error) {
      const reason = error instanceof TickwrightError ? error.errors[0]?.message : undefined;
      throw fieldError('invalid_request', formatPath([name, 'secret']), reason ?? messageOf(error));
    }
  }

  get scheme(): WebhookSourceConfig['scheme'] {
    return this.#config.scheme;
  }

  /** Nothing is parsed before the signature has been checked. */
  receive(delivery: Delivery): Received {
    const fault = this.#faultOf(delivery);
    if (fault) throw new TickwrightError('unauthorized', fault);
    const sender = SENDERS[this.scheme];
    const body = sender.read(delivery.bytes);
    const answer = sender.handshake?.(body, delivery);
    if (answer) return { answer };

    const scope = { body, headers: { ...delivery.headers } };
    const fill = (field: 'eventType' | 'eventKey' | 'owner'): unknown => {
      const template = this.#config[field];
      try {
        const value = template && renderTemplate(template, scope);
        return typeof value === 'number' ? String(value) : value;
      } catch (error) {
        throw fieldError('invalid_request', field, messageOf(error));
      }
    };
    return {
      event: {
        eventType: fill('eventType'),
        eventKey: fill('eventKey'),
        owner: fill('owner'),
        payload: body,
      },
      id: deliveryIdOf(sender, body, delivery),
    };
  }
}

export function loadWebhookSources(configs: JsonObject): Map<string, WebhookSource> {
  return new Map(Object.entries(configs).map(([name, config]) => [name, new WebhookSource(name, config)]));
}
