import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import cases from './cases.json' with { type: 'json' };

describe.each([
  ['UTC', 0],
  ['Australia/Sydney', -660],
])('on a host in %s', (hostZone, januaryOffset) => {
  let cron;
  beforeEach(async () => {
    vi.stubEnv('TZ', hostZone);
    // Fresh modules, or the second host would be answered from the first one's caches.
    vi.resetModules();
    cron = { ...(await import('./index.ts')), ...(await import('../tasks/preview.ts')) };
    expect(new Date('2027-01-15T00:00:00Z').getTimezoneOffset()).toBe(januaryOffset);
  });
  afterEach(() => vi.unstubAllEnvs());

  it('gives the fires of every case, forwards and backwards', () => {
    for (const { why, fires, after, ...input } of cases.next) {
      expect(cron.previewCron({ ...input, after: Date.parse(after), count: 5 }).fires, why).toEqual(fires);
      const parsed = cron.parseCron(input.cron, input.timezone);
      const times = fires.map(Date.parse);
      expect(
        times.slice(1).map((time) => parsed.previous(time - 1)),
        why,
      ).toEqual(times.slice(0, -1));
      expect(parsed.count(Date.parse(after) + 1, times[4]), why).toBe(5);
    }
  });

  it('refuses every rejected case', () => {
    for (const { cron: text, why } of cases.rejected) {
      expect(() => cron.parseCron(text), why).toThrow(
        expect.objectContaining({ code: 'invalid_cron', field: 'cron' }),
      );
    }
  });

  it("shows next year's date once this year's has passed, in UTC by default", () => {
    expect(
      cron.previewCron({ cron: '30 6 9 7 *', after: Date.parse('2027-07-09T07:00:00Z'), count: 1 }),
    ).toEqual({
      cron: '30 6 9 7 *',
      timezone: 'UTC',
      description: 'At 06:30, on day 9 of July',
      fires: ['2028-07-09T06:30:00.000Z'],
      localFires: ['2028-07-09T06:30:00+00:00'],
    });
  });
});
