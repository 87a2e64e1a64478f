import { describe, expect, test } from "vitest";
import {
  MAX_BUDGET_DEPTH,
  MAX_CONFIG_BYTES,
  MAX_JSON_DEPTH,
  MAX_NAME_LENGTH,
  MAX_SETTING_LENGTH,
  MAX_WAIT_MS,
} from "../../src/core/limits.js";
import { ConfigFile } from "../../src/project/config/file.js";
import { loadConfig } from "../../src/project/config/load.js";
import { writeConfig } from "../support/folders.js";

const TEAM = "agents:\n  team: { budget: USD 2 }\n";
const SECRET = "sk-made-up-5ecret-0123456789";

const load = (text, env = {}) => loadConfig(new ConfigFile(writeConfig(text), env));
const agentWith = (settings) => `agents:\n  team:\n    budget: USD 2\n    ${settings}\n`;

function messageFor(text, env = {}) {
  try {
    load(text, env);
  } catch (error) {
    expect(error.name).toBe("UsageError");
    return error.message.replaceAll(/\S*chio\.yaml:/g, "");
  }
  throw new Error("the config was accepted");
}

describe("ordinary spellings", () => {
  test.each(["USD 2.00", "usd 2", "2.00 USD", "$2", '"${BUDGET}"'])("%s is two dollars", (budget) => {
    const { policy } = load(`agents:\n  team:\n    budget: ${budget}`, { BUDGET: "USD 2" });
    expect(policy.agents[0].limit).toBe(2_000_000);
  });

  test.each([
    ["Windows line ends and a byte-order mark", `\ufeff${TEAM.replaceAll("\n", "\r\n")}`],
    ["JSON", '{"agents": {"team": {"budget": "$2"}}}'],
    ["document markers and empty sections", `---\nproviders:\nmodels:\n${TEAM}...\n`],
    ["defaults written out", agentWith("wait: 30 seconds\n    allow: /models/*\n    lower_cap: no")],
    ["a merge", "agents:\n  team: { <<: { budget: USD 2 } }"],
  ])("%s give the same policy", (_, text) => {
    expect(load(text).policyHash).toBe(load(TEAM).policyHash);
  });

  test("a model's settings may have quotes, capitals and variables", () => {
    const modelWith = (api, tokens, confirmed) => `${TEAM}providers: { a: { api: ${api} } }
models: { m: { provider: a, context_window: ${tokens}, price: { input: 1, output: 2, confirmed: ${confirmed} } } }`;
    const typed = load(modelWith("OpenAI", '"${WINDOW}"', "yes"), { WINDOW: "200000" });
    expect(typed.policyHash).toBe(load(modelWith("openai", 200_000, true)).policyHash);
  });

  test("a name that looks like a number keeps its spelling", () => {
    const { policy } = load("agents:\n  007: &terms { budget: USD 1 }\n  1.10: { <<: *terms }");
    expect(policy.agents.map(({ id }) => id)).toEqual(["007", "1.10"]);
  });

  test("a child inherits its parent's terms, except leave to go unbounded", () => {
    const parent = agentWith("per_call: $1\n    wait: 5s\n    allow: /models/a\n    allow_unbounded: true");
    expect(load(`${parent}  fixer: { parent: team, budget: $1 }`).policy.agents[0]).toMatchObject({
      ancestors: ["team"],
      perCall: 1_000_000,
      waitMs: 5000,
      allow: [{ server: "models", tool: "a" }],
      allowUnbounded: false,
    });
  });
});

test.each([
  [agentWith("percall: USD 1"), "4: agents.team.percall: unknown key; did you mean per_call?"],
  [agentWith("per_call: USD 1,000"), '4: agents.team.per_call: "USD 1,000" is ambiguous'],
  [agentWith("per_call: 2"), '4: agents.team.per_call: "2" has no currency; write USD 2'],
  [agentWith("per_call: ${CAP}"), "4: agents.team.per_call: needs the environment variable CAP"],
  [agentWith("per: year"), '4: agents.team.per: "year" is not a period'],
  [agentWith("parent: team"), "4: agents.team.parent: makes a circle"],
  [agentWith("allow: /models/a, /models/b"), "is more than one resource; write a list"],
  [agentWith("budget: USD 3"), "4: budget: appears twice"],
  ["agents:\n  team: { budget: USD 2,50 }", "2: agents.team: inside braces a comma ends the value"],
  [`${TEAM}  fixer: { parent: team, budget: USD 3 }`, "3: agents.fixer.budget: is above the USD 2.00 of its parent"],
  [`timezone: CST\n${TEAM}`, '1: timezone: "CST" is not a time zone\'s full name'],
  [`timezone:\u00a0UTC\n${TEAM}`, "1: this line has a no-break space"],
  ["agents:\n\tteam: { budget: USD 2 }", "2: YAML does not allow a tab"],
  [`${TEAM}---\n${TEAM}`, "3: the config must be one YAML document"],
  [agentWith('parent: "\\ud800"'), "4: an escape here gives NUL or half a character"],
  [`${TEAM}tools: { a: { command: ["C:\\0"] } }`, "3: an escape here gives NUL"],
  [agentWith("per: ${constructor}"), "4: agents.team.per: needs the environment variable constructor"],
  [`${TEAM}work: { evaluators: { a: { command: [1.5] } } }`, "3: work.evaluators.a.command.0: must be text"],
  ["", "1: agents: needs at least one agent"],
])("a mistake gets its line, key and fix: %j", (text, expected) => {
  expect(messageFor(text)).toContain(expected);
});

test.each([
  `providers:\n  a: { api: openai, ${SECRET} }`,
  `providers:\n  a: { api: openai, key ${SECRET} }`,
  `providers:\n  a: { api: openai, key:${SECRET} }`,
  `providers:\n  a: { api: openai, key: "${SECRET} }`,
  `providers:\n  a: { api: openai, key: *${SECRET} }`,
  `providers:\n  a: { api: openai, key: !${SECRET} }`,
  `providers:\n  a: { api: openai, key: {{ ${SECRET} }} }`,
  `providers:\n  a: { api: openai, key: "Bearer ${SECRET}" }`,
  `providers:\n  a: { api: openai, headers: { Authorization Bearer ${SECRET} } }`,
  `providers:\n  a: { api: openai, url: "https://me:${SECRET}@example.com" }`,
  `providers: { key:${SECRET} }`,
  `store: postgres://me:${SECRET}/x@example.com/db`,
  `store: mysql://me:${SECRET}@example.com/db`,
  'listen: "${KEY}"',
  'timezone: "${KEY}"',
])("no message shows a secret: %j", (text) => {
  expect(messageFor(`${TEAM}${text}\n`, { KEY: SECRET })).not.toContain("5ecret");
});

describe("limits", () => {
  const chain = (length) =>
    `agents:\n${Array.from({ length }, (_, n) => `  a${n}: { budget: $1${n ? `, parent: a${n - 1}` : ""} }\n`).join("")}`;

  test.each([
    ["file size", (size) => `${TEAM}#`.padEnd(size, "x"), MAX_CONFIG_BYTES, "larger than 8 MiB"],
    ["a name", (size) => `agents: { ${"a".repeat(size)}: { budget: $1 } }`, MAX_NAME_LENGTH, "longer than 200"],
    ["depth of budgets", chain, MAX_BUDGET_DEPTH, "16 deep at most"],
    ["wait", (ms) => agentWith(`wait: ${ms}ms`), MAX_WAIT_MS, "10m at most"],
    ["approval_wait", (ms) => agentWith(`approval_wait: ${ms}ms`), MAX_WAIT_MS, "10m at most"],
    ["money", (usd) => agentWith(`per_call: USD ${usd}`), 1e9, "the largest amount"],
    ["a setting", (size) => `run: { read: ${"a".repeat(size)} }\n${TEAM}`, MAX_SETTING_LENGTH, "longer than 4096"],
    ["a duration", (days) => agentWith(`rate: 1/${days}d`), 365_000, "365000 days, the longest duration"],
    ["port", (port) => `listen: ${port}\n${TEAM}`, 65_535, "is not an address"],
  ])("%s", (_, configOf, limit, expected) => {
    expect(load(configOf(limit)).policy.agents).not.toEqual([]);
    expect(messageFor(configOf(limit + 1))).toContain(expected);
  });

  test("a message about a long value is short, and keeps its fix", () => {
    expect(messageFor(agentWith(`per: ${"x".repeat(4000)}`))).toMatch(/^.{500,700}for a budget for life$/);
  });

  test("nesting at the limit is read, and then refused for its shape", () => {
    const messageAt = (depth) => messageFor(`agents: ${"[".repeat(depth - 1)}1${"]".repeat(depth - 1)}`);
    expect(messageAt(MAX_JSON_DEPTH)).not.toContain("deep at most");
    expect(messageAt(MAX_JSON_DEPTH + 1)).toContain("200 deep at most");
  });

  const aliases = (count, copies) =>
    `a0: &a0 [x]\n${Array.from({ length: count }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(copies)}]\n`).join("")}`;

  test.each([
    ["aliases that multiply", aliases(30, 9), "aliases can repeat 8 MiB at most"],
    ["aliases that nest", aliases(300, 1), "200 deep at most"],
    ["an alias inside its anchor", "agents: &a { team: *a }", "1: * starts an alias"],
    ["deep brackets", `agents: ${"[".repeat(300)}${"]".repeat(300)}`, "200 deep at most"],
    ["a million brackets", `agents: ${"[".repeat(1_000_000)}`, "200 deep at most"],
  ])("%s are refused", (_, text, expected) => {
    expect(messageFor(text)).toContain(expected);
  });
});
