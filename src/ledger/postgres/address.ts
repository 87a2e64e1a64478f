import { UsageError } from "../../core/errors.js";

export interface PostgresAddress {
  /** The hosts and the database, with no credential. It is the only form that is shown or kept. */
  shown: string;
  /** One for each host, in the order written. */
  servers: { host: string; url: string }[];
}

const PARTS = /^postgres(?:ql)?:\/\/(?:([^/?#:]*)(?::([^/?#]*))?@)?([^/?#@]*)(\/[^?#@]*)?(?:\?([^#@]*))?$/i;
const HOST = /^([\w.%-]+|\[[\da-f:.]+\])(:\d{1,5})?$/i;

export function isPostgresUrl(location: string): boolean {
  return /^\s*postgres(ql)?:\/\//i.test(location);
}

/** Reads a URL as libpq does, with any number of hosts. No message quotes it, since it may hold a password. */
export function parseAddress(location: string): PostgresAddress {
  const [isWellFormed, user = "", password = "", hostList = "", path = "", query = ""] =
    PARTS.exec(location.trim()) ?? [];
  const parameters = new URLSearchParams(query);
  const socket = parameters.get("host");
  const hosts = hostList.split(",").map((host) => host.trim());
  if (!isWellFormed || !(socket || hosts.every((host) => HOST.test(host) && URL.canParse(`postgres://${host}`)))) {
    throw new UsageError(
      "must be written like postgres://USER:PASSWORD@HOST:5432/DATABASE, with / ? # in the password as %2F %3F %23",
    );
  }
  const login = user || password ? `${encodeOnce(user)}:${encodeOnce(password)}@` : "";
  return {
    shown: `postgres://${hosts}${path}${socket ? `?host=${socket}` : ""}`,
    servers: hosts.map((host) => ({
      host: socket ?? host,
      url: `postgres://${login}${host}${path || "/"}?${parameters}`,
    })),
  };
}

function encodeOnce(text: string): string {
  try {
    return encodeURIComponent(decodeURIComponent(text));
  } catch {
    // A % that starts no escape stands for itself.
    return encodeURIComponent(text);
  }
}
