import { z } from 'zod';
import { DAY, HOUR, MINUTE, SECOND, positiveDurationSchema, toMillis } from './input/time.ts';
import { TickwrightError, quote } from './errors.ts';
import { explainIssues, faultsOf, parseInput } from './input/parse-input.ts';
import { WAIT_PER_REQUEST } from './runs/wait-for-run.ts';

export const DEFAULT_MIN_INTERVAL = 10 * SECOND;

const KIB = 1024;
const MIB = 1024 * KIB;

type NumberSetting<Input> = z.ZodDefault<z.ZodType<number, Input>>;

/** Not `z.coerce`, which reads null, false and "" as 0. */
const wholeNumber = (least: number, most: number): z.ZodType<number, number | string> =>
  z.preprocess(
    (value: number | string) => (typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : value),
    z
      .number({
        error: ({ code, input }) =>
          code === 'invalid_type' ? `${quote(input)} is not a whole number` : undefined,
      })
      .int()
      .min(least)
      .max(most),
  );
const count = (fallback: number, least = 1, most = Number.MAX_SAFE_INTEGER): NumberSetting<number | string> =>
  wholeNumber(least, most).default(fallback);
const TAKES_SWITCH_OR_COUNT = 'takes on, off or a whole number';
/** Off unless it is set: to `on` for the usual count, or to a number. */
const switchedCount = (
  usual: number,
): z.ZodOptional<z.ZodType<number | undefined, boolean | number | string>> =>
  z
    .union([z.boolean(), wholeNumber(0, 1e9), z.stringbool(TAKES_SWITCH_OR_COUNT)], TAKES_SWITCH_OR_COUNT)
    .transform((value) => (value === true ? usual : value === false ? undefined : value))
    .optional();
const millis = (fallback: number, least = 1): NumberSetting<string> =>
  positiveDurationSchema
    .transform(toMillis)
    .refine((value) => value >= least, `must be at least ${least}ms`)
    .default(fallback);

const wordsOf = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

const addressSchema = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()]);
const isAddressOrRange = (text: string): boolean =>
  addressSchema.safeParse(text).success && !text.endsWith('/0');
const addressList = z
  .string()
  .transform(wordsOf)
  .refine(
    (list) => list.every(isAddressOrRange),
    'takes IP addresses and ranges narrower than /0, such as "10.0.0.0/8, ::1"',
  );

const isOrigin = (text: string): boolean => /^https?:\/\/[^/\\?#@*]+\/?$/i.test(text) && URL.canParse(text);
const originList = z
  .union([z.array(z.string()), z.string().transform(wordsOf)], 'takes a list of origins')
  .superRefine((list, context) => {
    for (const text of list.filter((each) => each !== '*' && !isOrigin(each)))
      context.addIssue(
        `${quote(text)} is not an origin; write it like "https://app.example.com", with no path or wildcard, or "*" for every page`,
      );
  })
  // As a browser spells it: in lower case and ASCII, and with no default port.
  .transform((list) => list.map((text) => (text === '*' ? text : new URL(text).origin)));

/** Each setting is also an environment variable: `taskQuota` is `TICKWRIGHT_TASK_QUOTA`. */
const settingsSchema = z.strictObject({
  prefix: z
    .string()
    .regex(/^[\w.-]{1,64}$/, 'takes 1 to 64 letters, digits, dots, dashes and underscores')
    .default('tw'),
  /** Only read when a store is first used; afterwards the store's own count applies. */
  partitions: wholeNumber(1, 256).optional(),
  /** `auto` is every replica that the primary has. */
  waitForReplicas: z
    .union([z.literal('auto'), wholeNumber(0, 100)], 'takes auto, or a number of replicas from 0 to 100')
    .default('auto'),
  publicUrl: z
    .url({
      protocol: /^https?$/,
      error: 'takes an http or https URL, such as https://tickwright.example.com',
    })
    .default('http://127.0.0.1:7420'),
  lease: millis(30 * SECOND, 300),
  shutdownGrace: millis(HOUR),
  maxStall: millis(2 * MINUTE),
  maxTakeovers: count(3),
  taskQuota: count(10, 0),
  storageQuota: count(64 * MIB),
  ownerKeyRate: count(100),
  /** In percent. */
  ownerShare: count(50, 1, 100),
  /** Default: from the process's own limits on memory. */
  workerBytes: wholeNumber(1, Number.MAX_SAFE_INTEGER).optional(),
  ownerReads: count(4),
  ownerFollowers: count(16),
  ownerBodyBytes: count(4 * MIB),
  failedKeyRate: count(20),
  trustedProxies: addressList.optional(),
  corsOrigins: originList.optional(),
  maxIssuedKeyAge: millis(30 * DAY),
  maxBodyBytes: count(16 * MIB),
  maxPageBytes: count(16 * MIB),
  maxBatch: count(1000),
  maxSteps: count(100),
  maxParamsBytes: count(256 * KIB),
  maxInputBytes: count(256 * KIB),
  maxMetadataBytes: count(4 * KIB),
  maxMetadataNames: count(64),
  maxOutputBytes: count(MIB),
  maxRunBytes: count(4 * MIB),
  maxItems: count(10_000),
  maxDurableCalls: count(1000),
  maxProgressBytes: count(16 * KIB),
  maxGenerations: count(100),
  maxStateBytes: count(64 * KIB),
  maxDepth: count(32, 1, 500),
  maxRunWait: millis(5 * MINUTE, WAIT_PER_REQUEST),
  ownerWaits: count(1000),
  maxQueuedRuns: count(100),
  minInterval: millis(DEFAULT_MIN_INTERVAL, 100),
  maxEventRuns: count(1000),
  lateAfter: millis(MINUTE),
  historyRuns: count(100),
  historyAge: millis(30 * DAY),
  historyKeptRuns: count(10),
  historyOutputBytes: count(4 * KIB),
  succeededRunAge: millis(DAY),
  wholeOutputAge: millis(HOUR),
  activityBytes: count(16 * MIB),
  activityAge: millis(DAY),
  idempotencyWindow: millis(HOUR),
  rewakeQuota: switchedCount(64),
  maxRewakeBytes: count(256 * KIB),
  maxCorrelationBytes: count(16 * KIB),
  rewakeRetries: count(3, 0),
  rewakeRetryDelay: millis(5 * SECOND),
  missingHookWait: millis(5 * MINUTE),
  rewakeHistoryAge: millis(DAY),
  alertAge: millis(DAY),
  alertRetryDelay: millis(5 * SECOND),
  alertTimeout: millis(15 * SECOND),
  eventAge: millis(DAY),
  deliveryIdAge: millis(4 * DAY),
  maxEventBytes: count(256 * KIB),
  ownerEventBytes: count(16 * MIB),
  systemEventBytes: count(256 * MIB),
});

export type SettingsInput = z.input<typeof settingsSchema>;
/** Durations are in milliseconds here. */
export type Settings = z.output<typeof settingsSchema>;

export function resolveSettings(input: SettingsInput = {}): Settings {
  const settings = parseInput(settingsSchema, input, ['settings']);
  // Whoever lowers the history age means every run, so this default does not outlast it.
  if (input.succeededRunAge === undefined)
    settings.succeededRunAge = Math.min(settings.succeededRunAge, settings.historyAge);
  return settings;
}

/** Where people reach one of the API's paths. */
export function publicAddress({ publicUrl }: Pick<Settings, 'publicUrl'>, path: string): string {
  return publicUrl.replace(/\/$/, '') + path;
}

function variableOf(setting: string): string {
  return `TICKWRIGHT_${setting.replace(/[A-Z]/g, '_$&').toUpperCase()}`;
}

/** The settings that an environment sets. A bad one is refused under its variable's name. */
export function settingsFromEnv(env: Record<string, string | undefined>): SettingsInput {
  const entries = Object.keys(settingsSchema.shape).map((name) => [name, env[variableOf(name)]?.trim()]);
  const input = Object.fromEntries(entries.filter(([, value]) => value)) as SettingsInput;
  const faults = faultsOf(explainIssues(settingsSchema, input));
  if (faults.length === 0) return input;
  const named = faults.map(({ field, message }) => ({ field: variableOf(field), message }));
  throw TickwrightError.fromFaults('invalid_request', named);
}
