import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import { sha256Hex } from "../../core/hash.js";
import { keys } from "../../ledger/rows.js";
import { isLiveSession } from "../../ledger/rules/console-sessions.js";
import type { Project } from "../../project/project.js";
import { readPolicy } from "../../project/stored-policy.js";
import type { OperatorDoor } from "../console-routes.js";
import { presentedKey } from "../credentials.js";
import { AdminError, type CredentialKind, type RouteContext } from "./route.js";

/** Refuses a request made under a name that is not ours, as in DNS rebinding, or by another site's page. */
export async function checkPlace(project: Project, door: OperatorDoor, headers: IncomingHttpHeaders): Promise<void> {
  const listed = async () => (await readPolicy(project.ledger)).policy.admin?.hosts ?? [];
  const name = hostnameOf(headers.host ?? "");
  // Nobody else's DNS can point an address, or localhost, at this machine.
  const isOwn = name === "localhost" || name === door.host?.toLowerCase() || isIP(name.replace(/^\[|]$/g, "")) !== 0;
  if (!isOwn && !(await listed()).map(hostnameOf).includes(name)) {
    throw new AdminError("forbidden", `The admin API does not answer under this host name. ${HOW_TO_LIST}`);
  }

  const { origin, "sec-fetch-site": site = "none" } = headers;
  const from = origin === undefined ? undefined : (URL.parse(origin)?.host ?? "");
  // A proxy may have replaced the Host header, so a listed name is our own origin too.
  const isOwnOrigin = from === undefined || from === headers.host?.toLowerCase() || (await listed()).includes(from);
  if (!isOwnOrigin || (site !== "none" && site !== "same-origin")) {
    throw new AdminError("forbidden", `The admin API does not answer another origin's pages. ${HOW_TO_LIST}`);
  }
}

const HOW_TO_LIST = "If this is the gateway's own address, list it in chio.yaml as admin: { hosts: [NAME] } and apply.";

function hostnameOf(host: string): string {
  return host.toLowerCase().replace(/:\d+$/, "");
}

/** Read from the store each time, so that a revocation counts at once. No cookie is used, so none can be abused. */
export async function checkCredential(
  project: Project,
  door: OperatorDoor,
  headers: IncomingHttpHeaders,
  accepted: CredentialKind[] = ["token", "session"],
): Promise<RouteContext["credential"]> {
  const hash = sha256Hex(presentedKey(headers) ?? "");
  if (accepted.includes("link") && door.links.redeem(hash)) return { kind: "link", hash };
  const kind = await project.ledger.read((view) => {
    if (view.books.get(keys, hash)?.role === "control") return "token";
    return isLiveSession(view, hash) ? "session" : undefined;
  });
  if (kind === undefined) {
    throw new AdminError(
      "unauthorized",
      "This takes a control token. An operator makes one with: chio token --control",
    );
  }
  if (!accepted.includes(kind)) throw new AdminError("forbidden", "This takes a control token, not a console session.");
  return { kind, hash };
}
