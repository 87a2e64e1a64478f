import { memberAt } from "../../../core/json.js";
import { EMBEDDING_MARKER_TOKENS } from "../../allowances.js";
import { Demand } from "../../bounding/demand.js";
import { count, type Usage } from "../../pricing/usage.js";
import { Fields, malformed, parseReply } from "../fields.js";
import { identifyByBody, modelEdits } from "../model-in-body.js";
import type { EventFate, ModelRequest, Protocol, ReplyReader } from "../protocol.js";
import { openaiErrors } from "./errors.js";

export const embeddings: Protocol = {
  name: "embeddings",
  api: "openai",
  path: /^\/v1\/embeddings$/,
  ...openaiErrors,
  identify: (request) => ({ model: identifyByBody(request).model, stream: false }),
  describe,
  edits: ({ request, route }) => modelEdits(request, route),
  upstreamPath: () => "/embeddings",
  reader: () => new EmbeddingsReader(),
};

function describe(request: ModelRequest): Demand {
  const body = new Fields(request.body.value);
  const input = body.get("input");
  if (typeof input !== "string" && !Array.isArray(input)) throw malformed("input must be a string or a list");
  const inputs = typeof input === "string" || typeof input[0] === "number" ? [input] : input;
  const demand = new Demand(request.body.bytes.length + inputs.length * EMBEDDING_MARKER_TOKENS);
  demand.generates = false;
  demand.windows = Math.max(1, inputs.length);
  // Compatible servers embed images and whole conversations too.
  const media = inputs.some((it) => typeof it !== "string" && !Array.isArray(it));
  if (media || body.has("messages")) demand.addUnsized("input that is not text");
  if (body.has("models")) demand.addUnbounded('"models"');
  return demand;
}

class EmbeddingsReader implements ReplyReader {
  complete = false;
  #usage: unknown;

  event(): EventFate {
    return "pass";
  }

  body(text: string): void {
    const reply = parseReply(text);
    this.complete = reply !== undefined && !reply.error;
    this.#usage = reply?.usage;
  }

  usage(): Usage {
    const input = count(memberAt(this.#usage, "prompt_tokens") ?? memberAt(this.#usage, "total_tokens"));
    return { passes: [{ tokens: { input } }], tiers: [] };
  }
}
