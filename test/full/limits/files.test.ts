import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readCheckpoint } from "../../../src/cli/evidence/audit.js";
import * as limits from "../../../src/core/limits.js";
import { readInvoice } from "../../../src/evidence/invoices/invoice.js";
import { resolveAgents } from "../../../src/project/config/agent-terms.js";
import { ConfigFile } from "../../../src/project/config/file.js";
import { configSchema } from "../../../src/project/config/schema.js";
import { auditLines, forge } from "../../evidence/support.js";
import { chio } from "../../support/cli.js";
import { temporaryFolder, writeConfig } from "../../support/folders.js";
import { signer } from "../../support/ledger.js";
import { atEachLimit, times } from "./boundary.js";

const TEAM = "agents:\n  team: &team { budget: USD 2 }\n";
const load = (text, folder?) => new ConfigFile(writeConfig(text, folder), {}).load();
const loadWith = (settings, folder?) => load({ agents: { team: { budget: "USD 2" } }, ...settings }, folder);

describe("a config", () => {
  const address = `0x${"22".repeat(20)}`;
  const payments = {
    networks: { base: { chain_id: 1, rpc: "https://node.test" } },
    assets: { usdc: { network: "base", address, decimals: 6, currency: "USD" } },
  };
  const seller = (terms) =>
    loadWith({
      payments: { ...payments, sellers: { a: { rail: "x402", url: "https://a.test", assets: "usdc", ...terms } } },
    });
  const evaluator = (ms) =>
    loadWith({
      payments,
      work: { asset: "usdc", escrow: address, evaluators: { a: { command: "a", timeout: `${ms}ms` } } },
    });
  const tool = { url: "https://a.test", prices: { "*": "USD 1" } };
  const market = (settings) => loadWith({ tools: { a: tool }, market: { url: "https://us.test", ...settings } });
  const guard = (code, timeout = "1s") => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, "guard.js"), code);
    return loadWith({ guards: { file: "guard.js", timeout } }, folder);
  };
  const guardOf = (length) => guard(`export default (call) => call.agent !== "${"a".repeat(length)}";`);

  atEachLimit(() => {}, [
    // The settings are 23 tokens, and each line end after them is one more.
    [
      "tokens",
      limits.MAX_CONFIG_TOKENS,
      (count) => load(TEAM + "\n".repeat(count - 23)),
      "2000000 YAML tokens at most",
    ],
    [
      "a tool's timeout",
      limits.MAX_TOOL_TIMEOUT_MS,
      (ms) => loadWith({ tools: { a: { ...tool, timeout: `${ms}ms` } } }),
      "to 2h",
    ],
    ["a guard's timeout", limits.MAX_GUARD_MS, (ms) => guard("export default () => true", `${ms}ms`), "60s at most"],
    ["an evaluator's timeout", limits.MAX_EVALUATOR_MS, evaluator, "to 30m"],
    ["a seller's timeout", limits.MAX_TOOL_TIMEOUT_MS, (ms) => seller({ timeout: `${ms}ms` }), "to 2h"],
    ["an authorization", limits.MAX_AUTHORIZATION_MS, (ms) => seller({ max_validity: `${ms}ms` }), "to 24h"],
    [
      "offers",
      limits.MAX_LISTINGS,
      (count) => market({ offers: times(count, (n) => `/tools/a/t${n}`) }),
      "200 at most",
    ],
    [
      "sources",
      limits.MAX_MARKET_SOURCES,
      (count) => market({ sources: times(count, (n) => `https://s${n}.test`) }),
      "50 at most",
    ],
    ["a seller's name", limits.MAX_LISTING_TEXT_LENGTH, (size) => market({ name: "a".repeat(size) }), "300 characters"],
    [
      "a description",
      limits.MAX_LISTING_TEXT_LENGTH,
      (size) => market({ offers: [{ resource: "/tools/a/b", description: "a".repeat(size) }] }),
      "300 characters",
    ],
    ["a listing's life", limits.MAX_LISTING_MS / 1000, (seconds) => market({ expires_in: `${seconds}s` }), "to 30d"],
  ]);

  test("a guard's code, to which bundling adds a little", async () => {
    await guardOf(limits.MAX_GUARD_CODE_BYTES - 4096);
    await expect(guardOf(limits.MAX_GUARD_CODE_BYTES)).rejects.toThrow("larger than 4 MiB");
  });

  test("grants, which are counted before any is made", async () => {
    const tools = Object.fromEntries(times(1024, (n) => [`s${n}`, {}]));
    const granting = (count) => {
      const children = times(Math.floor(count / 1024) - 1, (n) => [`a${n}`, { budget: "$1", parent: "team" }]);
      const last = { budget: "$1", allow: times(count % 1024, (n) => `/tools/s${n}/*`) };
      const agents = { team: { budget: "$1", allow: "/tools/*" }, last, ...Object.fromEntries(children) };
      return resolveAgents(configSchema.parse({ tools, agents })).mistakes;
    };
    const most = Math.floor(limits.MAX_GRANTED_BYTES / 160);
    expect([granting(most), granting(most + 1)]).toMatchObject([[], [{ path: ["agents"] }]]);

    const guards = { domains: times(20_000, (n) => `host-${n}.test`) };
    await expect(loadWith({ tools, agents: { team: { budget: "$1", allow: "/tools/*", guards } } })).rejects.toThrow(
      "would need over 256 MiB of grants",
    );
  });

  test("aliases take linear time", { timeout: 180_000 }, async () => {
    const { policy } = await load(TEAM + times(80_000, (n) => `  a${n}: *team\n`).join(""));
    expect(policy.agents).toHaveLength(80_001);
  });

  test("more mistakes than can be listed are still a message", { timeout: 180_000 }, async () => {
    await expect(loadWith({ run: { hosts: Array(200_000).fill(null) } })).rejects.toMatchObject({ name: "UsageError" });
  });
});

describe("an invoice", () => {
  const read = (text) => readInvoice(Buffer.from(text), {});
  const HEAD = "date,cost,note\n";
  const row = (size) => "2027-03-01,1,".padEnd(size - 1, "x").concat("\n");
  const ofSize = (size) => {
    const count = Math.floor(size / 1000) - 1;
    return read(HEAD + row(1000).repeat(count) + row(size - HEAD.length - count * 1000));
  };
  const lastOf = (days) => new Date(Date.UTC(2027, 0, days)).toISOString();

  atEachLimit(() => {}, [
    ["bytes", limits.MAX_INVOICE_BYTES, ofSize, "larger than 64 MiB"],
    ["lines", limits.MAX_INVOICE_LINES, (count) => read(HEAD + row(15).repeat(count - 1)), "more than 1048576 lines"],
    ["a line", limits.MAX_INVOICE_LINE_LENGTH, (size) => read(HEAD + row(size + 1)), "more than 65536 characters"],
    ["days", limits.MAX_INVOICE_DAYS, (days) => read(`${HEAD}2027-01-01,1\n${lastOf(days)},1`), "1100 is the most"],
  ]);

  test("JSON has the limits of all JSON", () => {
    expect(() => read(`{"data": [${"{},".repeat(limits.MAX_JSON_VALUES)}`)).toThrow("2000000 JSON values");
  });
});

describe("signed files", () => {
  /** Standard input comes in small pieces, and the receipt is made of many short strings. */
  async function verifyOneOf(size) {
    const receiptWith = (length) => forge([{ list: Array(400_000).fill("abc"), pad: "x".repeat(length) }])[0][0];
    const input = receiptWith(size - receiptWith(0).length);
    const { stdout, stderr } = await chio(temporaryFolder(), ["receipt", "verify", "-", "--key", signer.publicKey], {
      input,
    });
    if (stderr) throw new Error(stderr);
    expect(stdout).toContain("of 1 verified");
  }

  function checkpointOf(size) {
    const [, note] = forge([]);
    return readCheckpoint(`${note}— ${"w".repeat(size - note.length - 8)} AAAA\n`);
  }

  atEachLimit(() => {}, [
    ["a receipt", limits.MAX_RECEIPT_BYTES, verifyOneOf, "32 MiB at most"],
    ["a checkpoint", limits.MAX_NOTE_BYTES, checkpointOf, "64 KiB"],
  ]);

  test("an audit counts every fault, and lists the first of a new kind even when its list is full", async () => {
    const most = limits.MAX_LISTED_FINDINGS;
    for (const count of [most, most + 1]) {
      const { findings, findingCount } = await auditLines(Array(count).fill("{}"), forge([])[1]);
      expect(findings.map(({ kind }) => kind)).toEqual([...Array(most).fill("ReceiptAltered"), "SignerNotAdmitted"]);
      expect(findingCount).toBe(count + 1);
    }
  });
});
