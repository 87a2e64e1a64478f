import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { starterConfig } from "../../src/project/config/starter.js";
import { writeConfig } from "../support/folders.js";
import { openTestProject, post, serverOf, simulatedProvider } from "../support/gateway.js";
import { callReceipts, eventually, fateOf, money, times } from "./fixtures.js";

/** A gateway under what `chio init` writes: the agent `team`, with USD 25. */
async function startAsInitialised(simulator, teamSettings = "") {
  const provider = await simulatedProvider(simulator);
  const found = [
    { api: "anthropic", keyVariable: "PROVIDER_KEY", url: provider.url },
    { api: "openai", keyVariable: "PROVIDER_KEY", url: `${provider.url}/v1` },
  ];
  const config = starterConfig(found, "UTC").replace("  team:\n", `  team:\n${teamSettings}`);
  const project = await openTestProject(writeConfig(config));
  const server = await serverOf(project);
  return { provider, project, url: server.url, key: await project.token("team") };
}

const TOKENS_PER_TURN = 7500;
const LAST_TURN = 20;
const BYTES_PER_TOKEN = 4;
const OUTPUT_TOKENS = 800;

/** A conversation grows by a turn until it has 150,000 tokens in 600 KB, and then stays at that size. */
function conversation(turns) {
  const turn = { role: "user", content: [{ type: "text", text: "x".repeat(TOKENS_PER_TURN * BYTES_PER_TOKEN) }] };
  return {
    model: "claude-opus-4-6",
    max_tokens: 64_000,
    stream: true,
    cache_control: { type: "ephemeral" },
    messages: times(turns, () => turn),
  };
}

test("ten agents spend at least 85% of USD 25 before a refusal, and never more than all", async () => {
  let billed = 0;
  const gateway = await startAsInitialised({
    keepRequests: false,
    countTokens: ({ body }) => body.messages.length * TOKENS_PER_TURN,
    async answer({ body }) {
      const usage = {
        input: 0,
        cacheWrite: TOKENS_PER_TURN,
        cacheRead: (body.messages.length - 1) * TOKENS_PER_TURN,
        output: OUTPUT_TOKENS,
      };
      billed += usage.cacheWrite * 6.25 + usage.cacheRead * 0.5 + usage.output * 25;
      await sleep(2);
      return { usage, text: "Done now.", chunkDelayMs: 1 };
    },
  });
  let [calls, longest, spentAtFirstRefusal] = [0, 0, undefined];
  const agent = async (firstTurn) => {
    for (let turn = firstTurn; ; turn = Math.min(LAST_TURN, turn + 1)) {
      const response = await post(gateway, "/v1/messages?beta=true", conversation(turn));
      if (!response.ok) {
        spentAtFirstRefusal ??= billed;
        return fateOf(response);
      }
      longest = Math.max(longest, turn);
      await (++calls % 10 === 0 ? response.body.cancel() : response.text());
    }
  };
  expect(await Promise.all(times(10, (index) => agent(index + 1)))).toEqual(times(10, () => "402 budget"));
  await eventually(async () => expect(await money(gateway, "team")).toEqual({ spent: billed / 1e6, held: 0 }));
  expect(longest).toBe(LAST_TURN);
  expect(spentAtFirstRefusal).toBeGreaterThanOrEqual(0.85 * 25e6);
  expect(billed).toBeLessThanOrEqual(25e6);
});

test.each([
  ["as initialised", "", { max_tool_calls: 5 }],
  ["with a per-call cap", "    per_call: USD 4\n", { max_tool_calls: 3, service_tier: "default" }],
])(
  "a Codex request, with no cap and web search declared, is bounded and served %s",
  async (_, teamSettings, limits) => {
    const gateway = await startAsInitialised({}, teamSettings);
    const request = {
      model: "gpt-5.2-codex",
      instructions: "You are a coding agent. ".repeat(500),
      input: [{ type: "message", role: "user", content: [{ type: "input_text", text: "Fix the build." }] }],
      tools: [
        { type: "function", name: "shell", parameters: { type: "object" } },
        { type: "custom", name: "apply_patch" },
        { type: "web_search" },
      ],
      reasoning: { effort: "medium", summary: "auto" },
      include: ["reasoning.encrypted_content"],
      store: false,
      stream: true,
    };
    const response = await post(gateway, "/v1/responses", request, { headers: { originator: "codex_cli_rs" } });
    expect(await response.text()).toContain("event: response.completed");
    const wrote = { ...limits, max_output_tokens: 128_000 };
    expect(gateway.provider.requests[0].body).toEqual({ ...request, ...wrote });
    const [{ metadata }] = await callReceipts(gateway);
    expect(metadata.hold_basis.wrote).toEqual(wrote);
    expect(metadata.hold_basis.unbounded).toBeUndefined();
  },
);
