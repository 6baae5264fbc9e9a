import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { refusedRange } from './address-rule.ts';
import { listsHost } from './http-options.ts';

const CASES = {
  loopback:
    '127.0.0.1 127.255.255.254 127.1 0 0.0.0.0 0.1.2.3 :: ::1 [::1] 0:0:0:0:0:0:0:1 ::0.0.0.1 ::FFFF:7F00:1',
  private:
    '10.0.0.0 172.16.0.0 172.31.255.255 192.168.0.1 100.64.0.0 100.127.255.255 fc00:: fdff::1 fec0::1 64:ff9b::10.0.0.1',
  'link-local': '169.254.0.1 169.254.255.255 fe80::1 FE80::1%eth0 febf::1 ::ffff:169.254.1.1',
  reserved:
    '224.0.0.1 240.0.0.1 255.255.255.255 192.0.0.1 198.18.0.1 203.0.113.1 ff02::1 2001:db8::1 4000::1 100::1 ' +
    '::127.0.0.1 ::8.8.8.8 ::ffff:0:10.0.0.1 64:ff9b:1::a00:1 2002:7f00:1:: 2001:0:1::1 name.example 256.0.0.1 1::2::3',
};

describe.each(Object.entries(CASES))('%s', (range, addresses) => {
  test.each(addresses.split(' '))('%s', (address) => expect(refusedRange(address)).toBe(range));
});

test.each(
  '9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.63.255.255 128.0.0.1 2600::1 ::ffff:11.0.0.1 64:ff9b::b00:1'.split(
    ' ',
  ),
)('%s is public', (address) => expect(refusedRange(address)).toBeUndefined());

test('every spelling of an IPv4 address gets the same answer', () => {
  const byte = fc.nat(255);
  const first = fc.oneof(byte, fc.constantFrom(0, 10, 100, 127, 169, 172, 192));
  fc.assert(
    fc.property(first, fc.oneof(byte, fc.constantFrom(16, 168, 254)), byte, byte, (...bytes) => {
      const [a, b, c, d] = bytes;
      const dotted = bytes.join('.');
      const whole = Buffer.from(bytes).readUInt32BE();
      const groups = `${(a * 256 + b).toString(16)}:${(c * 256 + d).toString(16)}`;
      const spellings = [
        `${whole}`,
        `0x${whole.toString(16)}`,
        `${dotted}.`,
        `${a}.${whole % 2 ** 24}`,
        `${a}.${b}.${whole % 2 ** 16}`,
        bytes.map((each) => `0${each.toString(8)}`).join('.'),
        bytes.map((each) => `0X${each.toString(16)}`).join('.'),
        `::ffff:${dotted}`,
        `[0:0:0:0:0:FFFF:${groups}]`,
        `64:ff9b::${groups}`,
      ];
      expect(spellings.map(refusedRange)).toEqual(spellings.map(() => refusedRange(dotted)));
      for (const tunnel of [`2002:${groups}::1`, `::ffff:0:${groups}`, `::${dotted}`])
        expect(refusedRange(tunnel)).toBeDefined();
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each([
  ['Wiki.Internal', 'wiki.internal', 8443, true],
  ['wiki.internal', 'a.wiki.internal', 80, false],
  ['wiki.internal:80', 'wiki.internal', 80, true],
  ['wiki.internal:80', 'wiki.internal', 443, false],
  ['[0:0::1]:8080', '::1', 8080, true],
  ['127.0.0.1', 'localhost', 80, false],
])('listing %s allows %s on port %i: %s', (entry, hostname, port, isListed) => {
  expect(listsHost([entry], hostname, port)).toBe(isListed);
});
