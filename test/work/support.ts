import { afterAll, beforeAll } from "vitest";
import { startChain } from "../../examples/support/chain.mjs";
import { ESCROW_ABI, ESCROW_BYTECODE } from "../../src/payments/escrow/artifact.js";
import { generateKeyPair, signOffer, signSubmission, signVerdict } from "../../src/work/index.js";
import { writeConfig } from "../support/folders.js";
import { openTestProject } from "../support/gateway.js";

export const INPUT = "a confidential task";
export const GOOD = "good confidential work";
export const BAD = "bad confidential work";
export const acme = generateKeyPair();
export const referee = generateKeyPair();

/** Accepts work that starts with "good", and crashes on work that starts with neither that nor "bad". */
const CHECK = [
  "/bin/sh",
  "-c",
  "read -r word rest; case $word in good) echo accept;; bad) echo reject;; *) exit 1;; esac",
];

export async function startEscrowChain(options = {}) {
  const chain = await startChain(options);
  return { ...chain, escrow: await chain.deploy({ abi: ESCROW_ABI, bytecode: ESCROW_BYTECODE }) };
}

/** One chain for a whole file. */
export function sharedChain() {
  const chain = {} as Awaited<ReturnType<typeof startEscrowChain>>;
  beforeAll(async () => void Object.assign(chain, await startEscrowChain()));
  afterAll(() => chain.stop());
  return chain;
}

/** A config in which fixer has USD 10, and its wallet 100 tokens. `change` edits it before it is written. */
export async function workConfig(chain, change = (_config) => {}) {
  const [wallet, payee] = [await chain.account({ tokens: 100_000_000n }), await chain.account()];
  const config = {
    payments: {
      networks: { local: { chain_id: chain.id, rpc: chain.url, key: "${WALLET_KEY}", finality: "latest" } },
      assets: { tusd: { network: "local", address: chain.token.address, decimals: 6, currency: "USD" } },
    },
    work: {
      asset: "tusd",
      escrow: chain.escrow,
      providers: { acme: { public_key: acme.publicKey, pay_to: payee.address } },
      evaluators: { check: { command: CHECK }, referee: { public_key: referee.publicKey } },
    },
    agents: {
      fixer: { budget: "USD 10", allow: ["/tools/work/*"] },
      other: { budget: "USD 10", allow: ["/tools/work/*"] },
    },
  };
  change(config);
  /** What has left the wallet, and what has reached the payee, in dollars. */
  const onChain = async () => ({
    out: 100 - Number(await chain.balanceOf(wallet.address)) / 1e6,
    paid: Number(await chain.balanceOf(payee.address)) / 1e6,
  });
  return { config, folder: writeConfig(config), env: { WALLET_KEY: wallet.key }, wallet, payee, onChain };
}

export async function workProject(chain, change?) {
  const setup = await workConfig(chain, change);
  const project = await openTestProject(setup.folder, setup.env);
  const fixer = await project.agent("fixer");
  const draft = (order = {}) =>
    fixer.work.draft({ provider: "acme", evaluator: "check", amount: "USD 3", input: INPUT, ...order });
  return {
    ...setup,
    project,
    fixer,
    draft,
    agree: async (order = {}) => (await fixer.work.agree(offerOf(await draft(order)))).agreement,
    submit: (agreement, output) => fixer.work.submit(submissionOf(agreement, output), { input: INPUT, output }),
    check: async () => (await (await project.runtime()).payments.load()).watchdog.checkAll(),
    async money() {
      const { held, spent } = await fixer.budget();
      return { held: Number(held), spent: Number(spent), ...(await setup.onChain()) };
    },
  };
}

export const NOTHING = { held: 0, spent: 0, out: 0, paid: 0 };
export const ESCROWED = { held: 3, spent: 0, out: 3, paid: 0 };
export const PAID = { held: 0, spent: 3, out: 3, paid: 3 };

export const offerOf = (terms) => signOffer(terms, acme.privateKey);
export const submissionOf = (agreement, output) => signSubmission(agreement, output, acme.privateKey);
export const verdictOf = (agreement, output, decision) =>
  signVerdict({ agreement, submission: submissionOf(agreement, output), output }, decision, referee.privateKey);

/** Moves the chain to the moment from which an agreement's escrow can only refund. */
export async function passDeadline(chain, { terms }) {
  const { timestamp } = await chain.client.getBlock();
  await chain.warp(terms.refund_at - Number(timestamp) + 1);
}
