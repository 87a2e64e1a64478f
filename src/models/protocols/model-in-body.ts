import type { Route } from "../routing/route.js";
import { Fields, malformed } from "./fields.js";
import type { Counting, Edit, IncomingRequest, ModelRequest } from "./protocol.js";

/** What OpenAI's and Anthropic's protocols share, since both name the model in the body. */

const COSTLY_PARAMETER = /^(models?|n|stream|service_tier|max_\w+)$/i;

export function identifyByBody({ body, query }: IncomingRequest): { model: string; stream: boolean } {
  // Some proxies merge the query into the body.
  const stray = query && [...new URLSearchParams(query).keys()].some((name) => COSTLY_PARAMETER.test(name));
  if (stray) throw malformed("the model and its limits belong in the body, not in the query string");
  const fields = new Fields(body.value);
  return { model: fields.model(), stream: fields.flag("stream") };
}

export function modelEdits(request: ModelRequest, route: Route): Edit[] {
  return request.model === route.model ? [] : [{ member: "model", value: route.model }];
}

/** A counter that takes these members of the call's own body, and rejects the others. */
export function countingByBody(path: RegExp, upstreamPath: string, members: readonly string[]): Counting {
  return {
    path,
    upstreamPath: () => upstreamPath,
    bodyFor: (request, route) => ({ ...new Fields(request.body.value).pick(members), model: route.model }),
    renamed: (request, route) => (request.model === route.model ? {} : { model: route.model }),
    replyField: "input_tokens",
  };
}
