import { quote } from '../errors.ts';
import {
  DAYS,
  type Field,
  type Fields,
  HOURS,
  MINUTES,
  MONTHS,
  type Values,
  WEEKDAYS,
  ascending,
  isEvery,
  nameOf,
} from './field.ts';
import { expandItem } from './list-item.ts';
import { Memo } from './memo.ts';
import { refuseOtherDialects } from './other-dialects.ts';
import { Refusal } from './refusal.ts';

/** Writing out every value of every field takes about 400. */
export const LONGEST_EXPRESSION = 1000;
const MONTH_LENGTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const REWRITES_FOLLOWED = 10;

/** Shared between expressions, which keeps a large cache of them small. */
const lists = new Memo<string, Values>(5000);

/** The values of an expression's five fields. Throws a `Refusal` that ends in the fix, where there is one. */
export function readExpression(cron: string): Fields {
  const result = attempt(cron);
  if (!(result instanceof Refusal)) return result;
  throw new Refusal(result.message + adviceOn(result));
}

/** Whether its refusal ends in five fields to write instead. */
export function hasRewrite(cron: string): boolean {
  const result = attempt(cron);
  return result instanceof Refusal && adviceOn(result).startsWith('; write');
}

/** An expression can have several faults. Only a rewrite that mends them all is offered; else the fault that is left. */
function adviceOn({ rewrite }: Refusal, triesLeft = REWRITES_FOLLOWED): string {
  if (rewrite === undefined || triesLeft === 0) return '';
  const result = attempt(rewrite);
  if (!(result instanceof Refusal)) return `; write ${JSON.stringify(rewrite)}`;
  return result.rewrite === undefined ? `; besides, ${result.message}` : adviceOn(result, triesLeft - 1);
}

function attempt(cron: string): Fields | Refusal {
  try {
    return readFields(cron);
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

function readFields(cron: string): Fields {
  if (cron.length > LONGEST_EXPRESSION) {
    throw new Refusal(`is longer than the limit of ${LONGEST_EXPRESSION} characters`);
  }
  const parts = cron.match(/\S+/g) ?? [];
  refuseOtherDialects(parts);
  const fields = {
    minutes: readField(MINUTES, parts),
    hours: readField(HOURS, parts),
    days: readField(DAYS, parts),
    months: readField(MONTHS, parts),
    weekdays: readField(WEEKDAYS, parts),
  };
  if (!isEvery(WEEKDAYS, fields.weekdays)) refuseUnclearDays(DAYS, fields.days, parts);
  if (!isEvery(DAYS, fields.days)) refuseUnclearDays(WEEKDAYS, fields.weekdays, parts);
  refuseNeverFiring(fields);
  return fields;
}

function readField(field: Field, parts: readonly string[]): Values {
  return lists.get(`${field.index}${parts[field.index] ?? ''}`, () => expandList(field, parts));
}

function expandList(field: Field, parts: readonly string[]): Values {
  const items = (parts[field.index] ?? '').split(',');
  const values = items.flatMap((item, index) => {
    try {
      return expandItem(field, item);
    } catch (error) {
      if (!(error instanceof Refusal) || error.rewrite === undefined) throw error;
      const list = items.with(index, error.rewrite).join(',');
      throw new Refusal(error.message, parts.with(field.index, list).join(' '));
    }
  });
  return ascending(values);
}

/** For a day field whose partner is restricted. Either reading could be meant, so both are shown. */
function refuseUnclearDays(field: Field, values: Values, parts: readonly string[]): void {
  const text = parts[field.index] ?? '';
  if (text === '*') return;
  const other = field === DAYS ? WEEKDAYS : DAYS;
  const withField = (value: string): string => JSON.stringify(parts.with(field.index, value).join(' '));
  if (isEvery(field, values)) {
    throw new Refusal(
      `the ${field.label} field ${quote(text)} covers every day, which cancels the ${other.label} field, ` +
        `as a day need only match one of them; to go by the ${other.label} field alone, write ${withField('*')}`,
    );
  }
  if (text.startsWith('*/')) {
    throw new Refusal(
      `cron programs disagree on whether ${quote(text)} in the ${field.label} field must match together with ` +
        `the ${other.label} field or instead of it; set one of them to "*", ` +
        `or for days that match either write ${withField(text.replace('*', `${field.min}-${field.max}`))}`,
    );
  }
}

function refuseNeverFiring({ days, months, weekdays }: Fields): void {
  const earliest = Math.min(...days);
  if (!isEvery(WEEKDAYS, weekdays) || months.some((month) => earliest <= (MONTH_LENGTHS[month - 1] ?? 0)))
    return;
  const names = months.map((month) => nameOf(MONTHS, month)).join(' or ');
  throw new Refusal(
    `never fires: there is no day ${earliest} in ${names}; pick an earlier day or another month`,
  );
}
