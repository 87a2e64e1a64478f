import { isUtf8 } from "node:buffer";
import type { FastifyReply, FastifyRequest } from "fastify";
import { isObject } from "../../core/json.js";
import { parseStrictJson } from "../../core/json-document.js";
import { Refusal } from "../../core/refusal.js";
import { Hangup } from "../../kernel/call.js";
import type { Caller } from "../../ledger/rules/admission.js";

/** A request's JSON object. A repeated key is refused, since a guard and a tool could each read another value. */
export function jsonBodyOf(request: FastifyRequest): Record<string, unknown> {
  const { body } = request;
  request.body = undefined;
  const value = Buffer.isBuffer(body) && isUtf8(body) ? parseStrictJson(new TextDecoder().decode(body)) : undefined;
  if (!isObject(value)) throw new Refusal("malformed", "The body must be one JSON object, in UTF-8.");
  return value;
}

/** An unknown field is refused, since a misspelt limit, quote or intent would otherwise be dropped in silence. */
export function fieldsOf<Name extends string>(request: FastifyRequest, required: Name[], optional: Name[]) {
  const body = jsonBodyOf(request);
  const known: string[] = [...required, ...optional];
  if (Object.keys(body).some((name) => !known.includes(name))) {
    throw new Refusal("malformed", `The body has an unknown field. The fields are ${known.join(", ")}.`);
  }
  const missing = required.find((name) => body[name] === undefined || body[name] === null);
  if (missing) throw new Refusal("malformed", `The body needs ${missing}.`);
  return body as Record<Name, unknown>;
}

export function hangupOf({ raw }: FastifyReply): Hangup {
  const hangup = new Hangup();
  if (raw.destroyed) hangup.happen();
  raw.once("close", () => hangup.happen());
  return hangup;
}

/** Only in a scope that has already found the caller. */
export function callerOf(request: FastifyRequest): Caller {
  return request.getDecorator<Caller>("caller");
}
