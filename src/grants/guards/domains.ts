import { type ArgumentKind, findArguments } from "./arguments.js";
import { type Choices, deny, pass, type Verdict } from "./verdict.js";

const SCHEME = /^[a-z][a-z\d+.-]*:\/\//i;
/** A host and a port with nothing that URL parsers disagree on: no user, escape, backslash or white space. */
const PLAIN_AUTHORITY = /^(?:[\p{L}\p{M}\p{N}_.-]+|\[[\da-f:.]+\])(?::\d*)?(?=$|[/?#])/iu;

const ADDRESSES: ArgumentKind = {
  names: /^(?:ur[il]|href|link|endpoint|host|hostname|domain|origin|site|website|webhook)s?$/,
  // URL parsers skip control characters, and need no slashes after the web's own schemes.
  resembles: (text) => /^(?:[a-z][a-z\d+.-]*:[/\\]{2}|(?:https?|wss?|ftp):|[/\\]{2}\S)/i.test(withoutPadding(text)),
};

/** Passes if every URL and host name among the arguments is at one of the domains. */
export function checkDomains(args: unknown, { anyOf, named }: Choices): Verdict {
  const patterns = anyOf.map(parseDomain).filter((pattern) => pattern !== undefined);
  if (patterns.length < anyOf.length) return deny("the allowed domain is not a domain");
  const found = findArguments(args, ADDRESSES, named);
  if (!found) return deny(`the call must give an address in ${named.join(" or ")}`);
  if (found.length === 0) return pass("the call names no address");
  for (const { text } of found) {
    const host = hostOf(text);
    if (host === undefined) return deny("an address has no plain host, or has a user name");
    if (!patterns.some((pattern) => isAtDomain(pattern, host)))
      return deny(`an address is outside ${anyOf.join(", ")}`);
  }
  return pass();
}

/** The one spelling of `example.com`, `*.example.com` or `*`. Undefined for anything else. */
export function parseDomain(text: string): string | undefined {
  if (text === "*") return text;
  const wildcard = text.startsWith("*.") ? "*." : "";
  const name = text.slice(wildcard.length);
  const host = /[/?#]|:\d*$/.test(name) ? undefined : hostOf(name);
  return host && wildcard + host;
}

/** `*.example.com` takes in subdomains of any depth, and not `example.com` itself. */
export function isAtDomain(pattern: string, host: string): boolean {
  return pattern.startsWith("*") ? host.endsWith(pattern.slice(1)) : host === pattern;
}

/** The host of a URL or of `host[:port][/path]`, in lower-case ASCII and with no trailing dot. */
export function hostOf(address: string): string | undefined {
  const [authority] = PLAIN_AUTHORITY.exec(address.replace(SCHEME, "")) ?? [];
  if (authority === undefined || /^file:/i.test(address) || !URL.canParse(`http://${authority}`)) return undefined;
  const host = new URL(`http://${authority}`).hostname.replace(/\.$/, "");
  return host.split(".").includes("") ? undefined : host;
}

function withoutPadding(text: string): string {
  return text.replace(/^[\s\p{Cc}]+|[\t\n\r]/gu, "");
}
