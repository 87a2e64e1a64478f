import type { FastifyReply, FastifyRequest } from "fastify";
import { UsageError } from "../../core/errors.js";
import { REFUSALS } from "../../core/refusal.js";
import { headOfRequest } from "../../models/gateway/exchange.js";
import type { Project } from "../../project/project.js";
import { jsonBodyOf } from "../agent/requests.js";
import type { OperatorDoor } from "../console-routes.js";
import { refusalOf } from "../errors.js";
import { checkCredential, checkPlace } from "./access.js";
import { ADMIN_ERRORS, ADMIN_ROOT, AdminError, type AdminRoute, type RouteContext } from "./route.js";
import { ROUTES } from "./routes.js";
import { parseInput } from "./schemas.js";

const PATTERNS = new Map(
  ROUTES.map((route) => [route, new RegExp(`^${ADMIN_ROOT}${route.path.replace(/{(\w+)}/g, "(?<$1>[^/]+)")}$`)]),
);

/** Fastify takes no new routes once it listens, and this loads later, so it finds its own. */
export class AdminApi {
  readonly #credentials = new WeakMap<FastifyRequest, RouteContext["credential"]>();

  constructor(
    private readonly project: Project,
    private readonly door: OperatorDoor,
  ) {}

  async admit(request: FastifyRequest): Promise<void> {
    await checkPlace(this.project, this.door, request.headers);
    const accepted = findRoute(request)?.route.accepts;
    this.#credentials.set(request, await checkCredential(this.project, this.door, request.headers, accepted));
  }

  async answer(request: FastifyRequest): Promise<unknown> {
    const found = findRoute(request);
    const credential = this.#credentials.get(request);
    if (!found || !credential) throw new AdminError("not_found", "There is no such route. /openapi.json lists them.");
    const { route, parameters } = found;
    const input = parseInput(route.input, { ...fieldsOf(request), ...parameters });
    return route.handle(input, { project: this.project, door: this.door, credential });
  }

  answerError(error: unknown, reply: FastifyReply): FastifyReply {
    const { status, code, message } = failureOf(error);
    if (status === 401) reply.header("www-authenticate", "Bearer");
    return reply.status(status).send({ error: { code, message } });
  }
}

function findRoute(request: FastifyRequest): { route: AdminRoute; parameters: object } | undefined {
  const { method, path } = headOfRequest(request.raw);
  for (const [route, pattern] of PATTERNS) {
    const match = route.method === method && pattern.exec(path);
    if (!match) continue;
    const parameters = Object.entries(match.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]);
    return { route, parameters: Object.fromEntries(parameters) };
  }
  return undefined;
}

function fieldsOf(request: FastifyRequest): object {
  const query = request.query as object;
  if (request.method === "GET") return query;
  // Otherwise `POST /unfreeze?agent=fixer` would quietly apply to everyone.
  if (Object.keys(query).length > 0) throw new UsageError("A POST takes its fields as a JSON body, not in the query.");
  return (request.body as Buffer | undefined)?.length ? jsonBodyOf(request) : {};
}

function failureOf(error: unknown): { status: number; code: string; message: string } {
  if (error instanceof UsageError) return failureOf(new AdminError("invalid", error.message));
  if (error instanceof AdminError)
    return { status: ADMIN_ERRORS[error.code], code: error.code, message: error.message };
  const { code, message } = refusalOf(error);
  return { status: REFUSALS[code].status, code, message };
}
