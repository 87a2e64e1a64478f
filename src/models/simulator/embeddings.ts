import { allInput, type Dialect } from "./dialect.js";

/** Exact in 32 bits, so both encodings decode to the same numbers. */
const VECTOR = [0.5, -0.5, 0.5, -0.5];

/** OpenAI embeddings. */
export const embeddings: Dialect = {
  usage: (tokens) => ({ prompt_tokens: allInput(tokens), total_tokens: allInput(tokens) }),

  body(reply, { body, model }) {
    const embedding =
      body.encoding_format === "base64" ? Buffer.from(Float32Array.from(VECTOR).buffer).toString("base64") : VECTOR;
    const data = Array.from({ length: countInputs(body.input) }, (_, index) => ({
      object: "embedding",
      index,
      embedding,
    }));
    return { object: "list", data, model, usage: reply.usage };
  },
};

/** A list of numbers is one input that is already cut into tokens. */
function countInputs(input: unknown): number {
  return Array.isArray(input) && typeof input[0] !== "number" ? input.length : 1;
}
