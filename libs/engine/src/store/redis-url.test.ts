import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseRedisUrl } from './redis-url.ts';

test.each([
  [
    'redis://cache',
    { topology: 'single', nodes: [{ host: 'cache', port: 6379 }], options: { db: 0, tls: undefined } },
  ],
  [
    'REDIS://app:p@ss:1@[::1]:7000/3',
    { nodes: [{ host: '::1', port: 7000 }], options: { username: 'app', password: 'p@ss:1', db: 3 } },
  ],
  ['rediss://cache/', { options: { tls: { servername: 'cache' } } }],
  ['redis+cluster://a,b:7001', { topology: 'cluster', nodes: [{ port: 6379 }, { host: 'b', port: 7001 }] }],
  [
    'rediss+sentinel://a,b/main/2?sentinelPassword=x+y=',
    {
      nodes: [{ port: 26379 }, { host: 'b' }],
      options: {
        name: 'main',
        db: 2,
        sentinelPassword: 'x+y=',
        enableTLSForSentinelMode: true,
        sentinelTLS: {},
      },
    },
  ],
])('%s is read', (url, address) => {
  expect(parseRedisUrl(url)).toMatchObject(address);
});

test.each([
  ['cache:6379', 'takes the form redis://'],
  ['redis://a,b', 'takes the form redis://'],
  ['redis://cache:99999', 'takes the form redis://'],
  ['redis://:hunter/2@cache', 'percent-encoded'],
  ['redis://:hunter%@cache', '%25'],
  ['redis+sentinel://a', 'redis+sentinel://:password@host1:26379,host2:26379/mymaster'],
  ['redis+cluster://a/1', 'takes the form redis+cluster://'],
  ['redis://cache?ca=ca.pem', 'rediss takes ca'],
  ['rediss://cache?ca=missing.pem', 'ca file that cannot be read'],
  ['rediss://cache?ca=package.json', 'ca file that is not PEM'],
])('%s is refused', (url, message) => {
  expect(() => parseRedisUrl(url)).toThrow(message);
  expect(() => parseRedisUrl(url)).not.toThrow('hunter');
});

test('any login survives percent-encoding', () => {
  const text = fc.string({ unit: 'grapheme' });
  fc.assert(
    fc.property(text, text, (username, password) => {
      const url = `redis+cluster://${encodeURIComponent(username)}:${encodeURIComponent(password)}@a,b`;
      expect(parseRedisUrl(url).options).toMatchObject({ username, password });
    }),
    { seed: 1 },
  );
});
