import { errorWith } from "../../core/errors.js";
import { MAX_JSON_VALUES, MAX_REPLY_BYTES } from "../../core/limits.js";

const [QUOTE, BACKSLASH, LINE_FEED, RETURN, COMMA, OPEN_ARRAY, OPEN_OBJECT] = Buffer.from('"\\\n\r,[{');

/**
 * The reply, whose body fails once it is past the limits. The SDK would parse whatever came, and a server may be a
 * stranger's. The bytes are counted here, after `fetch` has inflated them.
 */
export function withinLimits(reply: Response): Response {
  const countValues = valueCounter();
  let size = 0;
  const limiter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      size += chunk.length;
      if (size > MAX_REPLY_BYTES) throw errorWith("REPLY_TOO_LARGE");
      if (countValues(chunk) > MAX_JSON_VALUES) throw errorWith("TOO_MANY_JSON_VALUES");
      stream.enqueue(chunk);
    },
  });
  return reply.body ? new Response(reply.body.pipeThrough(limiter), reply) : reply;
}

/** Gives the count so far. A line's end closes any string, so a quote in an event stream's comment hides nothing. */
function valueCounter(): (chunk: Uint8Array) => number {
  let [values, isInString, isEscaped] = [0, false, false];
  return (chunk) => {
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === LINE_FEED || byte === RETURN) isInString = false;
      else if (byte === QUOTE && !isEscaped) isInString = !isInString;
      else if (!isInString && (byte === COMMA || byte === OPEN_ARRAY || byte === OPEN_OBJECT)) values++;
      isEscaped = byte === BACKSLASH && !isEscaped;
    }
    return values;
  };
}
