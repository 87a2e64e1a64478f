import { z } from "zod";
import type { Project } from "../../project/project.js";
import type { OperatorDoor } from "../console-routes.js";

export const ADMIN_ROOT = "/admin/v1";

/** A control token, a console session, or the code of a sign-in link. */
export type CredentialKind = "token" | "session" | "link";

export interface RouteContext {
  project: Project;
  door: OperatorDoor;
  credential: { kind: CredentialKind; hash: string };
}

/** One declaration gives a route its validation, its types and its entry in the OpenAPI document. */
export interface AdminRoute<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodType = z.ZodType> {
  /** The OpenAPI `operationId`. */
  id: string;
  method: "GET" | "POST";
  /** Below `/admin/v1`, like `/holds/{id}/settle`. Agents' names have slashes, so they never go in a path. */
  path: string;
  summary: string;
  /** The path's parameters, together with the query of a GET or the JSON body of a POST. */
  input: Input;
  output: Output;
  /** The default is a control token or a console session. */
  accepts?: CredentialKind[];
  handle(input: z.output<Input>, context: RouteContext): Promise<z.output<Output>>;
}

export function route<Input extends z.ZodObject, Output extends z.ZodType>(
  declaration: AdminRoute<Input, Output>,
): AdminRoute<Input, Output> {
  return declaration;
}

export const NO_INPUT = z.strictObject({});

export const ADMIN_ERRORS = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  too_large: 413,
  internal: 500,
} as const;

/** What only the admin API can refuse. A handler may also throw a `UsageError` or a `Refusal`. */
export class AdminError extends Error {
  constructor(
    readonly code: keyof typeof ADMIN_ERRORS,
    message: string,
  ) {
    super(message);
  }
}
