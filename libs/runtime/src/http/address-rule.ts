import ipaddr from 'ipaddr.js';

const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR('2000::/3');
const NAT64 = ipaddr.IPv6.parseCIDR('64:ff9b::/96');

const RANGE_NAMES: Record<string, string> = {
  loopback: 'loopback',
  unspecified: 'loopback',
  private: 'private',
  uniqueLocal: 'private',
  carrierGradeNat: 'private',
  deprecatedSiteLocal: 'private',
  linkLocal: 'link-local',
};

/** Why an IP address is out of bounds (`loopback`, `private`, `link-local`, `reserved`), or undefined for a public one. */
export function refusedRange(address: string): string | undefined {
  const bare = address.replace(/^\[(.*)\]$/, '$1').replace(/%.*/, '');
  // The URL parser reads each spelling as a socket would. ipaddr.js alone takes ::1.2.3.4 for a mapped address.
  const url = `http://${bare.includes(':') ? `[${bare}]` : bare}`;
  const canonical = URL.canParse(url) ? new URL(url).hostname.replace(/[[\]]/g, '') : '';
  if (!ipaddr.isValid(canonical)) return 'reserved';
  const parsed = ipaddr.parse(canonical);
  const target = parsed instanceof ipaddr.IPv6 ? (embeddedIPv4(parsed) ?? parsed) : parsed;
  const range = target.range();
  const isPublic = range === 'unicast' && (target instanceof ipaddr.IPv4 || target.match(GLOBAL_IPV6));
  return isPublic ? undefined : (RANGE_NAMES[range] ?? 'reserved');
}

/** Mapped and NAT64 addresses are how IPv6 hosts reach IPv4 ones. The other tunnels and translations are refused whole. */
function embeddedIPv4(address: ipaddr.IPv6): ipaddr.IPv4 | undefined {
  if (!address.isIPv4MappedAddress() && !address.match(NAT64)) return undefined;
  return new ipaddr.IPv4(address.toByteArray().slice(12));
}
