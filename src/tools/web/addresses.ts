import ipaddr from 'ipaddr.js';

/** Endings that only a local resolver, or a proxy's, can know. */
const LOCAL_NAME = /^[^.]+$|\.(?:localhost|local|localdomain|internal|intranet|corp|lan|home|home\.arpa)$/;
const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');

/** True for all that is not an ordinary address on the public internet, and for text that is no address. */
export function isPrivateAddress(text: string): boolean {
  if (!ipaddr.isValid(text)) return true;
  const address = ipaddr.process(text);
  if (address.kind() === 'ipv4') return address.range() !== 'unicast';
  // Networks with IPv6 alone reach every IPv4 site through this prefix.
  if (address.match(NAT64)) return isPrivateAddress(address.toByteArray().slice(12).join('.'));
  return !address.match(GLOBAL_IPV6) || address.range() !== 'unicast';
}

export function isLocalName(hostname: string): boolean {
  return LOCAL_NAME.test(hostname.toLowerCase().replace(/\.$/, ''));
}
