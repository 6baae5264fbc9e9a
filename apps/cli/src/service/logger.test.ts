import { expect, test } from 'vitest';
import { createLogger } from './logger.ts';

test.each(['hunter2', 'a "long" pass/word@!'])('the Redis password %j never reaches the log', (password) => {
  const url = `redis://app:${encodeURIComponent(password)}@cache:6379`;
  const lines = [];
  const logger = createLogger({}, url, { write: (line) => lines.push(line) });
  const err = Object.assign(new Error('WRONGPASS'), { command: { name: 'auth', args: ['app', password] } });
  logger.error({ err, url }, `cannot reach ${url}`);

  const logged = JSON.parse(lines[0]);
  expect(logged.msg).toBe('cannot reach redis://app:***@cache:6379');
  expect(logged.url).toBe('redis://app:***@cache:6379');
  expect(logged.err.command).toEqual({ name: 'auth' });
});

test("the Sentinels' password is masked too", () => {
  const lines = [];
  const url = 'redis+sentinel://:first@a:26379,b:26379/main?sentinelPassword=second';
  createLogger({}, url, { write: (line) => lines.push(line) }).error(url);
  expect(JSON.parse(lines[0]).msg).toBe('redis+sentinel://:***@a:26379,b:26379/main?sentinelPassword=***');
});
