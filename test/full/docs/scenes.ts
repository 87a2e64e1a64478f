import { text } from "node:stream/consumers";
import { MERCHANT_ENV, startMerchant } from "../../../examples/support/acp-merchant.mjs";
import { examplesIn } from "../../docs/pages.js";
import { reconfigure, startMarket, startSource } from "../../market/support.js";
import { gatewayFor, ownChain, stoppedAfterTest, x402World } from "../../payments/support.js";
import { temporaryFolder, writeFiles } from "../../support/folders.js";
import { chat, ENV, PROVIDER_KEY, simulatedProvider, startTestGateway } from "../../support/gateway.js";
import { startCluster } from "../../support/postgres.js";
import { httpToolServer } from "../../tools/fixtures.js";
import { acme, startEscrowChain, workConfig } from "../../work/support.js";

const PROJECT = 'const project = await (await import("chio-spend")).openProject(".");\n';
const MESSAGES = 'messages: [{ role: "user", content: "Hi" }]';
const ASK_OPENAI = `console.log((await openai.chat.completions.create({ model: "flat", max_tokens: 10, ${MESSAGES} })).object);`;

const AGENT_PY = `import os, urllib.request as web
body = b'{"model": "claude-sonnet-4-5", "max_tokens": 10, "messages": [{"role": "user", "content": "Hi"}]}'
print("answered", web.urlopen(web.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body, {"x-api-key": os.environ["ANTHROPIC_API_KEY"]})).status)`;

/** A running gateway, at which the fixer has had one call served and one refused. */
async function team({ config = {}, env = {}, files = {} } = {}) {
  const agents = {
    fixer: { parent: "team", budget: "USD 2", allow: ["/models/*", "/tools/*"] },
    team: { budget: "USD 25" },
  };
  const gateway = await startTestGateway({ config: { agents, ...config }, env: { ...ENV, ...env } });
  for (const n of [1, 100]) await (await chat(gateway, { n })).text();
  writeFiles(gateway.folder, files);
  return {
    ...gateway,
    env: { ...ENV, ...env, CHIO_KEY: gateway.key, AGENT_KEY: gateway.key, KEY: gateway.project.publicKey },
  };
}

const withTeam = (scene) => async () => ({ ...(await team()), ...scene });

export const SCENES = {
  async "README.md"() {
    const [folder, provider] = [temporaryFolder(), await simulatedProvider()];
    writeFiles(folder, { "agent.py": AGENT_PY });
    const refusal = examplesIn("README.md", "text")[0].replace(/\w{4}…\w{4}/g, "\\w{4}…\\w{4}");
    return {
      folder,
      url: provider.url,
      env: { ANTHROPIC_API_KEY: PROVIDER_KEY, ANTHROPIC_BASE_URL: provider.url },
      before: "chio demo --once --listen 0",
      replace: {
        "chio init": "mkdir own && cd own && chio init",
        "chio serve":
          "chio serve --listen 0 > log & until grep -s listening log; do kill -0 $!; sleep 0.1; done; kill $!; wait",
      },
      prints: new RegExp(`${refusal}.*\nchio_.*chio is listening.*answered 200`, "s"),
    };
  },

  async "docs/admin-api.md"() {
    const scene = await team();
    return {
      ...scene,
      env: { ...scene.env, CHIO_TOKEN: await scene.project.controlToken() },
      replace: { "https://spend.example.com": scene.url },
      prints: /"items":\[\{.*added USD 5.00 to fixer.*verdict {2}deny: budget/s,
    };
  },

  "docs/clients/anthropic.md": withTeam({
    afterCode: `console.log((await anthropic.messages.create({ model: "claude-sonnet-4-5", max_tokens: 10, ${MESSAGES} })).role);`,
    prints: "assistant\nassistant\n",
  }),
  "docs/clients/google.md": withTeam({
    afterCode: `console.log((await google.models.generateContent({ model: "gemini-2.5-flash", contents: "Hi" })).candidates.length);`,
    prints: "1\n1\n",
  }),
  "docs/clients/openai.md": withTeam({ afterCode: ASK_OPENAI, prints: "chat.completion\nchat.completion\n" }),
  "docs/clients/vercel-ai.md": withTeam({
    given: 'import { generateText } from "ai";\n',
    afterCode: `for (const model of [openai("gpt-5"), anthropic("claude-sonnet-4-5"), google("gemini-2.5-flash")])
      console.log((await generateText({ model, prompt: "Hi", maxOutputTokens: 100 })).finishReason);`,
    prints: "stop\nstop\nstop\n",
  }),

  async "docs/conformance.md"() {
    const folder = temporaryFolder();
    const consumer =
      'import os\nos.execvp("chio", ["chio", "receipt", "verify", "-", "--spend", "--key", os.environ["CHIO_KEY"]])';
    writeFiles(folder, { "count_spend.py": consumer });
    return { folder, prints: /^((\d+) of \2 vectors passed.*\n){2}$/ };
  },

  async "docs/delegation.md"() {
    const agents = { fixer: { budget: "USD 2", approve_above: "USD 0.10" } };
    const scene = await team({ config: { agents } });
    const [{ id }] = await scene.project.approvals();
    return { ...scene, replace: { "apr-01a8c3f0": id }, prints: /"name":"fixer\/reviewer".*the operator said yes/s };
  },

  async "docs/deployment.md"() {
    const { url } = await (await startCluster()).newDatabase();
    const scene = await team({ env: { CHIO_STORE: url } });
    await scene.project.close();
    writeFiles(scene.folder, { "next.yaml": JSON.stringify({ ...scene.settings, store: "${CHIO_STORE}" }) });
    return {
      ...scene,
      afterShell: "cp next.yaml chio.yaml",
      replace: { "/backups/": "./" },
      prints: /The ledger is now at postgres.*Wrote .\/ledger-2027-01-31.db/s,
    };
  },

  async "docs/evidence.md"() {
    const [chain, kept] = [await ownChain(), temporaryFolder()];
    const networks = { local: { chain_id: chain.id, rpc: chain.url, key: "${WALLET_KEY}" } };
    const config = { payments: { networks }, anchors: { folder: kept, network: "local" } };
    const scene = await team({ config, env: { WALLET_KEY: (await chain.account()).key } });
    await scene.project.log.anchor();
    const [{ id }] = await scene.project.history.receipts({ outcome: "allow" });
    return {
      ...scene,
      replace: { "/mnt/auditor/anchors": kept, "rcpt-01a8": id, "https://node.example.com": chain.url },
      prints: /The audit passed.*The audit passed.*has the checkpoint in block/s,
    };
  },

  async "docs/guards.md"(files) {
    const scene = await team({ config: { tools: { db: { prices: { query: "USD 0" } } } }, files });
    await reconfigure(scene, (it) =>
      Object.assign(it, { guards: { for: "/tools/db/query", file: "guards/read-only.ts" } }),
    );
    const given = `${PROJECT}const fixer = await project.agent("fixer");
      for (const sql of ["SELECT 1", "DROP TABLE t"])
        console.log(await fixer.spend("/tools/db/query", async () => {}, { arguments: { sql } }).then(() => "ran", String));`;
    return { ...scene, given, prints: /^ran\n.*only one SELECT is allowed/ };
  },

  "docs/keys.md": withTeam({
    afterShell: "chio receipt export > receipts.jsonl",
    prints: /^(\d+) of \1 verified$/m,
  }),

  "docs/library.md": withTeam({
    given: `${PROJECT}const [[receipt], { publicKey }] = [await project.history.receipts({ outcome: "allow" }), project];`,
    afterCode: "console.log(isAuthoritativeSpendReceipt(receipt, [publicKey]));",
    prints: /verdict {2}deny: budget.*\ntrue\n/s,
  }),

  async "docs/market.md"() {
    const { buyer, seller } = await startMarket();
    const [{ id }] = (await buyer.project.market.discover()).listings;
    const atSeller = (command) => [`chio ${command}`, `chio --project ${seller.folder} ${command}`];
    return {
      folder: buyer.folder,
      env: ENV,
      replace: Object.fromEntries([["lst-3f9a61c2", id], atSeller("market grant"), atSeller("receipt export")]),
      prints: /Recorded in .*activated.*The hint agrees/s,
    };
  },

  async "docs/monitoring.md"() {
    let delivery: object | undefined;
    const webhook = await startSource(async (response, request) => {
      delivery = { rawBody: await text(request), headers: request.headers };
      response.end();
    });
    const scene = await team({ config: { alerts: { webhook, at: [99] } } });
    await scene.project.alerts.test();
    const given = `const { rawBody, headers, secret } = ${JSON.stringify({ ...delivery, secret: await scene.project.alerts.secret() })};`;
    return { ...scene, given, afterCode: "console.log(alert.type);", prints: /^test\n$/ };
  },

  async "docs/partners.md"() {
    const scene = await team({ config: { tools: { search: { prices: { query: "USD 0" } } } } });
    const acme = { public_key: "PUBLIC_KEY", budget: "USD 50", allow: ["/models/*", "/tools/search/*"] };
    writeFiles(scene.folder, { "next.yaml": JSON.stringify({ ...scene.settings, agents: { acme } }) });
    return {
      ...scene,
      replace: {
        "keygen acme.key": 'keygen acme.key > public; sed "s/PUBLIC_KEY/$(cat public)/" next.yaml > chio.yaml',
        "https://gateway.example.com": scene.url,
      },
      afterCode: `${ASK_OPENAI} if (typeof subAgentFetch === "function") console.log(await (await subAgentFetch(url + "/v1/budget")).text());`,
      prints: /chat.completion.*"name":"acme\/cap-.*"limit":"2.00"/s,
    };
  },

  async "docs/payments.md"() {
    const merchant = stoppedAfterTest(await startMerchant({ prices: { toner: 25 } }));
    const edit = (payments) => ({ ...payments, sellers: { ...payments.sellers, shop: merchant.settings } });
    const world = await x402World(await ownChain(), { edit });
    const { url, key } = await gatewayFor(world.project);
    return {
      folder: world.folder,
      url,
      env: { ...world.env, ...MERCHANT_ENV, CHIO_KEY: key },
      replace: { "https://api.example.com/v1/forecast": world.url, "USD 0.05": "USD 0.25", '"researcher"': '"buyer"' },
      given: `${PROJECT}const office = await project.agent("buyer");`,
      afterCode: "console.log(payment.rail, payment.status);",
      prints: /"status":"settled".*x402 settled\nacp settled\n/s,
    };
  },

  "docs/receipts.md": withTeam({
    given: `${PROJECT}const [text, publicKey] = [JSON.stringify((await project.history.receipts({ outcome: "deny" }))[0]), project.publicKey];`,
    prints: /(\d+) of \1 verified\nNotAllowDecision\n/,
  }),

  "docs/reports.md": withTeam({
    before: "printf 'date,model,cost\\n2020-01-01,gpt-4o,7.25\\n' > cost.csv",
    given: `import { readFile } from "node:fs/promises";\n${PROJECT}`,
    replace: { "2027-01-01": "2020-01-01", "2027-02-01": "2100-01-01" },
    afterCode: "console.log(rows[0].agent, soonest.name, report.total.cannot_see);",
    prints: /fixer +0\.\d+ +1 +1\n.*flat.*\nfixer \w+ 7.25\n/s,
  }),

  async "docs/run.md"() {
    const fix =
      'console.log("fixing as", (await (await fetch(`${process.env.CHIO_URL}/v1/budget`, { headers: { "x-api-key": process.env.CHIO_KEY } })).json()).name)';
    const scene = await team({ files: { "agent.py": AGENT_PY, "fix.mjs": fix } });
    return {
      ...scene,
      replace: { "codex -c": "echo" },
      prints: /answered 200.*fixing as fixer\/run-.*base_url=http:\/\/127.0.0.1:\d+\/v1/s,
    };
  },

  async "docs/tools.md"() {
    const search = { url: (await httpToolServer()).url, prices: { "*": "USD 0.05" } };
    const scene = await team({ config: { tools: { search, ocr: { prices: { page: "USD 0.10" } } } } });
    const given = `${PROJECT}const [args, readPage] = [{ page: 1 }, async () => "text"];
      const [token, kernelKey] = [await project.toolToken("ocr"), project.publicKey];
      const body = JSON.stringify({ tool_server: "ocr", tool_name: "page", parameters: args, request_id: "1" });
      const asked = await fetch("${scene.url}/v1/evaluate", { method: "POST", headers: { "x-api-key": process.env.CHIO_KEY }, body });
      const nonce = (await asked.json()).execution_nonce;`;
    return {
      ...scene,
      given,
      replace: { "/tools/search/query": "/tools/search/echo" },
      afterCode:
        "console.log((await project.history.receipts({ limit: 2 })).map((it) => it.metadata.financial?.cost_charged)[0], typeof value);",
      prints: "70000 undefined\n70000 string\n",
    };
  },

  async "docs/work.md"(files) {
    const useEvaluator = ({ work }) => Object.assign(work.evaluators, { tests: { command: ["node", "check.mjs"] } });
    const { folder, env } = await workConfig(stoppedAfterTest(await startEscrowChain()), useEvaluator);
    writeFiles(folder, files);
    const given = `${PROJECT}const [input, output, providerKey] = ["a task", "A TASK", ${JSON.stringify(acme.privateKey)}];`;
    return { folder, env, given, afterCode: "console.log(state);", prints: "paid\n" };
  },
};
