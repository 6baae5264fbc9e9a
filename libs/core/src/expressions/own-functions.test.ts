import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { evaluateExpression, expressionFault } from './index.ts';

const evaluate = (source, scope = {}) => evaluateExpression(source, scope);
afterEach(() => vi.unstubAllEnvs());

describe.each(['UTC', 'America/New_York', 'Australia/Lord_Howe'])('on a host in %s', (host) => {
  test.each([
    ['timestamp("2027-03-14T02:30:00Z").getHours("UTC")', 2],
    ['timestamp("2027-10-03T02:15:00Z").getMinutes("UTC")', 15],
    ['timestamp("2027-03-13T17:30:00Z").getHours("Asia/Seoul")', 2],
    ['timestamp("2027-07-01T00:00:00Z").getDayOfYear()', 181],
    ['timestamp("2028-12-31T20:00:00Z").getDayOfYear("+04:00")', 0],
    ['timestamp("2027-01-01T01:00:00Z").getFullYear("-01:30")', 2026],
    ['timestamp("0050-03-01T00:00:00Z").getDayOfYear("UTC")', 59],
    ['timestamp("1969-12-31T23:59:59.25Z").getMilliseconds()', 250],
  ])('%s gives %j', (source, value) => {
    vi.stubEnv('TZ', host);
    expect(evaluate(source)).toBe(value);
  });
});

test("a timestamp's fields are those that Intl shows in the zone", () => {
  const zones = fc.constantFrom('America/New_York', 'Australia/Lord_Howe', 'Asia/Kathmandu', 'Pacific/Apia');
  const source =
    'cel.bind(t, timestamp(int(s)), [t.getMonth(z) + 1, t.getDate(z), t.getFullYear(z), t.getHours(z), t.getMinutes(z), t.getSeconds(z)])';
  const holds = (s, z) => {
    const shown = new Date(s * 1000).toLocaleString('en-US', { timeZone: z, hourCycle: 'h23' });
    expect(evaluate(source, { s, z })).toEqual(shown.match(/\d+/g)!.map(Number));
  };
  fc.assert(fc.property(fc.integer({ min: -2e9, max: 4e9 }), zones, holds), { seed: 1 });
});

test.each([
  ['timestamp("2027-07-01T12:00:00.123456+00:00")', '2027-07-01T12:00:00.123456Z'],
  ['timestamp("2027-07-01t12:00:00.1234567891z")', '2027-07-01T12:00:00.123456789Z'],
  ['timestamp("2027-07-01 12:00:00.5-09:30")', '2027-07-01T21:30:00.500Z'],
  ['timestamp("2016-12-31T18:59:60-05:00")', '2016-12-31T23:59:59.000Z'],
  ['string(timestamp(86400))', '1970-01-02T00:00:00.000Z'],
  ['int(timestamp("1969-12-31T23:59:59.5Z"))', -1],
  ['timestamp("2027-01-01T00:00:00.000002Z") > timestamp("2027-01-01T00:00:00.000001Z")', true],
  ['timestamp(5) in [timestamp(4), timestamp(5)]', true],
  ['timestamp(1) - timestamp(0) - duration("1500ms")', '-0.5s'],
  ['dyn(timestamp(0)) + dyn(duration("1d"))', '1970-01-02T00:00:00.000Z'],
  [
    'type(duration("1s")) == google.protobuf.Duration && type(timestamp(0)) != google.protobuf.Duration',
    true,
  ],
  [
    '[duration("1d"), duration("-1w"), duration("PT5M"), duration("1H 30m")]',
    ['86400s', '-604800s', '300s', '5400s'],
  ],
  ['[duration("0"), duration(".5h1ns"), duration("10s2m")]', ['0s', '1800.000000001s', '130s']],
  ['duration("-90.5s").getMilliseconds()', -90_500],
  ['"a😀b😀c".substring(1, 4)', '😀b😀'],
  ['["😀b😀b".indexOf("b"), "😀b😀b".indexOf("b", 2), "😀b😀b".lastIndexOf("b", 2)]', [1, 3, 1]],
  ['"😀b".charAt(1) + "😀b".charAt(2)', 'b'],
  ['"a😀b".split("")', ['a', '😀', 'b']],
  ['"a,b,c".split(",", 2)', ['a', 'b,c']],
  ['"a.b.c".replace(".", "$&") + "a.b.c".replace(".", "", 1) + "a😀".replace("", "-")', 'a$&b$&cab.c-a-😀-'],
  ['"Straße".upperAscii() + "ÉCOLE".lowerAscii()', 'STRAßEÉcole'],
  ['"\\u0085 a\\ufeff\\n".trim()', 'a\ufeff'],
  ['[int("-007"), int(-2.9), int(7u), uint("8"), double("1e3"), double(2u)]', [-7, -2, 7, 8, 1000, 2]],
  ['string(int("9223372036854775807"))', '9223372036854775807'],
  ['bytes("é").string()', 'é'],
])('%s gives %j', (source, value) => {
  expect(expressionFault(source, () => undefined)).toBeUndefined();
  expect(evaluate(source)).toEqual(value);
});

test.each([
  ...[
    '2027-07-01T12:00:00.000',
    'July 1, 2027 12:00:00 PM',
    '2027-02-30T12:00:00Z',
    '2027-07-01T24:00:00Z',
    '2027-07-01T12:00:60Z',
    '2027-07-01T12:00:00+0900',
    '2027-07-01T12:00:00+24:00',
    '2027-07-01',
  ].map((text) => [`timestamp("${text}")`, 'not an RFC 3339 instant']),
  ...['', 's', '.s', '1y', '--1s', '1s ago'].map((text) => [`duration("${text}")`, 'not a duration']),
  ['duration("1M")', 'ambiguous'],
  ['duration("3000000h")', '292 years'],
  ['timestamp(0).getHours("BST")', 'not an IANA time zone'],
  ['timestamp(0).getHours("EST")', 'America/New_York'],
  ['timestamp(0).getHours("")', 'not an IANA time zone'],
  ['"a".substring("b")', "'string.substring(string)'"],
])('%s is refused when it is saved, and in a run', (source, cause) => {
  expect(expressionFault(source, () => undefined)).toContain(cause);
  expect(() => evaluate(source)).toThrow(cause);
});

test.each([
  ['timestamp("9999-12-31T12:00:00Z") + duration("1d")', 'years 1 to 9999'],
  ['timestamp(1893456000000)', 'years 1 to 9999'],
  ['int("")', 'not an integer'],
  ['int("0b11")', 'not an integer'],
  ['int(1e19)', 'not an integer'],
  ['uint("-1")', 'not an unsigned integer'],
  ['double("0x10")', 'not a number'],
  ['double("1e999")', 'not a number'],
  ['string(b"\\xc3")', 'not UTF-8'],
  ['"😀".substring(2)', 'outside a text of 1 characters'],
  ['"ab".indexOf("", 3)', 'outside a text'],
])('%s fails', (source, cause) => {
  expect(() => evaluate(source)).toThrow(cause);
});
