import { cpSync, readdirSync, readFileSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { hashJson } from "../../src/core/hash.js";
import { policies } from "../../src/ledger/rows.js";
import { ConfigFile } from "../../src/project/config/file.js";
import { Project } from "../../src/project/project.js";
import { isAuthoritativeSpendReceipt } from "../../src/receipts/index.js";
import { temporaryFolder, writeConfig } from "../support/folders.js";
import { budgetOf, chat, configFor, openTestProject, simulatedProvider, startTestGateway } from "../support/gateway.js";

const withBudget = (budget, rest = {}) => ({ agents: { fixer: { budget } }, ...rest });

async function usedFolder(config = withBudget("USD 2"), env = {}) {
  const folder = writeConfig(config);
  await (await openTestProject(folder, env)).close();
  return folder;
}

test("the OpenAI SDK spends in process until it is refused, and the refusal describes itself", async () => {
  const provider = await simulatedProvider({ answer: () => ({ usage: { input: 20, output: 45_000 } }) });
  const project = await openTestProject(writeConfig(configFor(provider.url)));
  const fixer = await project.agent("fixer");
  const openai = new OpenAI({ fetch: fixer.fetch, apiKey: "unused" });
  const ask = () =>
    openai.chat.completions.create({ model: "flat", max_tokens: 80_000, messages: [{ role: "user", content: "Hi" }] });

  for (let call = 0; call < 3; call++) await ask();
  await expect(ask()).rejects.toMatchObject({ status: 402 });

  const refusals = await project.history.receipts({ outcome: "deny", agent: fixer });
  const [served] = await project.history.receipts({ outcome: "allow", limit: 1 });
  expect(refusals).toHaveLength(1);
  expect(refusals[0].describe()).toContain("deny: budget, USD 1.35 committed of 2.00");
  expect(isAuthoritativeSpendReceipt(served, [project.publicKey])).toBe(true);
  expect(provider.requests).toHaveLength(3);
  expect(await fixer.budget()).toMatchObject({ spent: "1.35", available: "0.65" });
});

describe("edits", () => {
  test("take effect only when applied, and a bad one changes nothing", async () => {
    const folder = writeConfig(withBudget("USD 3"), await usedFolder());
    const project = await openTestProject(folder);
    expect([project.configState.status, (await budgetOf(project)).limit]).toEqual(["unapplied", "2.00"]);

    expect(await project.apply()).toMatchObject({ changed: ["fixer"] });
    writeConfig(withBudget("USD 4,00"), folder);
    await expect(project.apply()).rejects.toThrow("is ambiguous");
    expect([project.configState.status, (await budgetOf(project)).limit]).toEqual(["applied", "3.00"]);
  });

  test("are noticed in variables too, and nothing else makes the file be parsed again", async () => {
    const config = withBudget("${BUDGET}", { providers: { a: { api: "openai", key: "${KEY}" } } });
    const folder = await usedFolder(config, { BUDGET: "USD 2", KEY: "one" });
    const load = vi.spyOn(ConfigFile.prototype, "load");
    onTestFinished(() => load.mockRestore());

    expect((await openTestProject(folder, { BUDGET: "USD 2" })).configState.status).toBe("applied");
    expect(load).not.toHaveBeenCalled();
    expect((await openTestProject(folder, { BUDGET: "USD 3" })).configState.status).toBe("unapplied");
  });

  test("to store never reset spend by starting an empty ledger", async () => {
    const folder = writeConfig(withBudget("USD 3", { store: "moved.db" }), await usedFolder());
    await expect(openTestProject(folder)).rejects.toThrow(/store: would start a new ledger/);

    renameSync(join(folder, ".chio/ledger.db"), join(folder, "moved.db"));
    expect((await budgetOf(await openTestProject(folder))).limit).toBe("2.00");
  });
});

describe("the state folder", () => {
  test.each([
    ["lost", rmSync],
    ["emptied", truncateSync],
  ])("whose ledger was %s starts no new one, until the operator says so", async (_how, lose) => {
    const folder = await usedFolder();
    lose(join(folder, ".chio/ledger.db"));
    for (const role of ["operator", "library", "gateway"]) {
      await expect(Project.open(folder, { role })).rejects.toThrow(/would start a new ledger.*ledger.db is gone/);
    }
    rmSync(join(folder, ".chio/config-summary.json"));
    expect((await budgetOf(await openTestProject(folder))).limit).toBe("2.00");
  });

  test("is private and ignored by git", async () => {
    const folder = await usedFolder();
    const modeOf = (name) => statSync(join(folder, ".chio", name)).mode & 0o777;
    expect([".", "kernel.key", "ledger.db", "config-summary.json"].map(modeOf)).toEqual([0o700, 0o600, 0o600, 0o600]);
    expect(readFileSync(join(folder, ".chio/.gitignore"), "utf8")).toBe("*\n");
  });

  test.each([
    ["missing", rmSync, "signing key is missing"],
    ["another ledger's", (path) => writeFileSync(path, "ab".repeat(32)), "is not the key of this ledger"],
    ["damaged", (path) => writeFileSync(path, "ab"), "is damaged"],
  ])("with a key that is %s is refused", async (_, spoil, expected) => {
    const folder = await usedFolder();
    spoil(join(folder, ".chio/kernel.key"));
    await expect(openTestProject(folder)).rejects.toThrow(expected);
  });

  test.each(["", "null", "{}"])("needs no summary: %j", async (content) => {
    const folder = await usedFolder();
    writeFileSync(join(folder, ".chio/config-summary.json"), content);
    expect((await openTestProject(folder)).configState.status).toBe("applied");
  });

  test("of a copied project is its own", async () => {
    const [original, copy] = [await usedFolder(), temporaryFolder()];
    cpSync(original, copy, { recursive: true });
    await (await openTestProject(copy)).freeze();
    expect((await budgetOf(await openTestProject(original))).state).toBe("active");
  });
});

test("the ledger keeps all of a policy that a receipt names, with its agents apart", async () => {
  const project = await openTestProject(await usedFolder());
  const [{ policy_hash }] = await project.history.receipts();
  const [settings, agents] = await project.ledger.read(({ books }) =>
    [policy_hash, `${policy_hash} agents`].map((id) => books.require(policies, id).document),
  );
  expect([settings.agents, hashJson({ ...settings, agents })]).toEqual([[], policy_hash]);
});

describe("a key that the config spells out", () => {
  const [OLD_KEY, NEW_KEY] = ["sk-made-up-literal-old-0123", "sk-made-up-literal-new-4567"];
  const withKey = (url, key) => configFor(url, { providers: { openai: { api: "openai", url: `${url}/v1`, key } } });
  const keysSeenBy = ({ requests }) => requests.map(({ headers }) => headers.authorization.replace("Bearer ", ""));

  async function gatewayWithKey() {
    const provider = await simulatedProvider();
    return { ...(await startTestGateway({ config: withKey(provider.url, OLD_KEY) })), provider };
  }

  test("is replaced on a running gateway by apply, and is stored nowhere", async () => {
    const gateway = await gatewayWithKey();
    await (await chat(gateway)).text();
    await (await openTestProject(writeConfig(withKey(gateway.provider.url, NEW_KEY), gateway.folder))).apply();
    await (await chat(gateway)).text();

    expect(keysSeenBy(gateway.provider)).toEqual([OLD_KEY, NEW_KEY]);
    const state = join(gateway.folder, ".chio");
    for (const name of readdirSync(state)) expect(readFileSync(join(state, name), "latin1")).not.toContain("-literal-");
  });

  test("never goes to a URL that its own entry does not name", async () => {
    const [gateway, other] = [await gatewayWithKey(), await simulatedProvider()];
    await (await openTestProject(writeConfig(withKey(other.url, NEW_KEY), gateway.folder))).apply();
    writeConfig(withKey(gateway.provider.url, OLD_KEY), gateway.folder);

    expect(await (await chat(gateway)).text()).toContain("is not the applied one");
    expect([...other.requests, ...gateway.provider.requests]).toEqual([]);
  });
});
