// Buys a piece of work under an escrow, on a throw-away chain with play money.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { openProject, Refusal } from "chio-spend";
import { escrowStateOf, generateKeyPair, signOffer, signSubmission } from "chio-spend/work";
import { startChain } from "./support/chain.mjs";

const TASK = "pear\napple\nfig\n";

const chain = await startChain();
const [wallet, payee] = [await chain.account({ tokens: 100_000_000n }), await chain.account()];
const acme = generateKeyPair();
const folder = mkdtempSync(join(tmpdir(), "chio-work-"));
const config = {
  payments: {
    networks: { local: { chain_id: chain.id, rpc: chain.url, key: "${WALLET_KEY}", finality: "latest" } },
    assets: { tusd: { network: "local", address: chain.token.address, decimals: 6, currency: "USD" } },
  },
  agents: { fixer: { budget: "USD 8", allow: ["/tools/work/acme"] } },
};
const writeConfig = (settings) => writeFileSync(join(folder, "chio.yaml"), JSON.stringify(settings));

writeConfig(config);
const project = await openProject(folder, { env: { WALLET_KEY: wallet.key } });
try {
  await listProviderAndEvaluator(await project.work.deploy("local"));
  const fixer = await project.agent("fixer");
  await buyWork(fixer);
  await overreach(fixer);
} finally {
  await project.close();
  await chain.stop();
  rmSync(folder, { recursive: true });
}

async function listProviderAndEvaluator(escrow) {
  const command = [process.execPath, fileURLToPath(new URL("work-evaluator.mjs", import.meta.url))];
  const providers = { acme: { public_key: acme.publicKey, pay_to: payee.address } };
  writeConfig({ ...config, work: { asset: "tusd", escrow, providers, evaluators: { sorted: { command } } } });
  await project.apply();
}

async function agree(fixer) {
  const terms = await fixer.work.draft({ provider: "acme", evaluator: "sorted", amount: "USD 5", input: TASK });
  return fixer.work.agree(signOffer(terms, acme.privateKey));
}

async function buyWork(fixer) {
  const { agreement } = await agree(fixer);
  console.log("fixer and acme agree on USD 5.00 for sorting a list.");
  console.log(`  The escrow is ${await escrowStateOf(agreement, chain.url)}. ${await balances(fixer)}\n`);

  for (const output of ["fig\napple\npear\n", "apple\nfig\npear\n"]) {
    const submission = signSubmission(agreement, output, acme.privateKey);
    const { submissions, state } = await fixer.work.submit(submission, { input: TASK, output });
    console.log(`acme submits ${JSON.stringify(output)}, which is ${submissions.at(-1).verdict.decision}.`);
    console.log(`  The agreement is ${state}. ${await balances(fixer)}\n`);
  }
  const [settled, charged] = await project.history.receipts({ agent: fixer, limit: 2 });
  console.log(`The acceptance charged the hold:\n\n${charged.describe()}\n`);
  console.log(`The chain's answer is a receipt of its own:\n\n${settled.describe()}\n`);
}

async function overreach(fixer) {
  console.log("A second agreement would pass the budget, so no escrow is funded:\n");
  try {
    await agree(fixer);
    throw new Error("The second agreement should have been refused.");
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    console.log((await project.history.receipt(error.data.receiptId)).describe());
  }
}

async function balances(fixer) {
  const { held, spent } = await fixer.budget();
  const earned = (Number(await chain.balanceOf(payee.address)) / 1e6).toFixed(2);
  return `The ledger has ${held} held and ${spent} spent, and acme has ${earned} on the chain.`;
}
