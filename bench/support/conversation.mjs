export const CHAT_PATH = "/v1/chat/completions";
export const MODEL = "gpt-4o-mini";

/**
 * A coding agent's chat request of exactly `bytes` bytes. Its many messages, escapes and non-ASCII characters
 * matter, because they make JSON several times slower to parse than one long run of a letter.
 */
export function conversation({ bytes, stream = false }) {
  const messages = [{ role: "system", content: "You fix failing tests. Answer with a patch." }];
  const question = { role: "user", content: "" };
  const render = (more = []) =>
    Buffer.from(JSON.stringify({ model: MODEL, max_tokens: 256, stream, messages: [...messages, ...more, question] }));

  for (let turn = 1; render(exchange(turn)).length <= bytes; turn++) messages.push(...exchange(turn));
  question.content = "".padEnd(bytes - render().length, "Why does the test still fail? ");
  return render();
}

/** What a whole reply ends with. A gateway that breaks off has already sent its 200. */
export function endMarker({ stream }) {
  return stream ? "data: [DONE]" : '"total_tokens"';
}

function exchange(turn) {
  const id = `call_${turn}`;
  const read = { name: "read_file", arguments: JSON.stringify({ path: `src/orders/step-${turn}.ts` }) };
  // Files differ in length, and the first is short enough for the smallest request.
  const file = Array.from({ length: 1 + ((turn - 1) % 20) }, (_, index) => sourceCode(turn * 100 + index));
  return [
    { role: "user", content: `Step ${turn} fails with "expected 3 €, got 2 €" — 请检查。` },
    { role: "assistant", content: null, tool_calls: [{ id, type: "function", function: read }] },
    { role: "tool", tool_call_id: id, content: file.join("\n") },
  ];
}

function sourceCode(number) {
  return [
    `export function total${number}(order: Order): number {`,
    `\tif (!/^\\d+\\.\\d{2}$/.test(order.price)) throw new Error("bad price in line ${number}");`,
    `\treturn order.items.filter((item) => item.state === "paid").length * ${number % 97};`,
    "}\n",
  ].join("\n");
}
