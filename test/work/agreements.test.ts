import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isAuthoritativeSpendReceipt } from "../../src/receipts/index.js";
import { escrowStateOf, generateKeyPair, signOffer, verifyWork } from "../../src/work/index.js";
import { writeConfig } from "../support/folders.js";
import { openTestProject } from "../support/gateway.js";
import {
  acme,
  ESCROWED,
  GOOD,
  INPUT,
  NOTHING,
  offerOf,
  PAID,
  sharedChain,
  submissionOf,
  workConfig,
  workProject,
} from "./support.js";

const chain = sharedChain();

test("accepted work is paid, with one authoritative receipt, and nothing of it is stored but hashes", async () => {
  const { project, folder, wallet, agree, submit, money } = await workProject(chain);
  const agreement = await agree();
  expect([await money(), await escrowStateOf(agreement, chain.url)]).toEqual([ESCROWED, "funded"]);

  const status = await submit(agreement, GOOD);
  expect([status.state, status.settlement.status, await money()]).toEqual(["paid", "settled", PAID]);
  expect(verifyWork(status, [project.publicKey]).accepted).toEqual(submissionOf(agreement, GOOD));

  const receipts = (await project.history.receipts({ agent: "fixer" })).reverse();
  const summaryOf = (receipt) => [
    receipt.tool_name,
    receipt.boundary_class,
    isAuthoritativeSpendReceipt(receipt, [project.publicKey]),
  ];
  expect(receipts.map(summaryOf)).toEqual([
    ["acme", "prevent", false],
    ["work_agreed", "detect_only", false],
    ["work_submitted", "detect_only", false],
    ["work_verdict", "detect_only", false],
    ["acme", "prevent", true],
    ["settlement", "detect_only", false],
  ]);
  expect(receipts[4].content_hash).toBe(status.submissions[0].submission.output_hash);

  const state = join(folder, ".chio");
  const files = readdirSync(state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join();
  expect(stored).toContain(agreement.terms.input_hash);
  for (const secret of ["confidential", wallet.key.slice(2)]) expect(stored).not.toContain(secret);
});

test("one offer sent many times, at once or later, holds and funds once", async () => {
  const { fixer, draft, money } = await workProject(chain);
  const offer = offerOf(await draft());
  const answers = await Promise.allSettled([1, 2, 3].map(() => fixer.work.agree(offer)));
  expect(answers.some(({ status }) => status === "fulfilled")).toBe(true);
  expect((await fixer.work.agree(offer)).agreement).toMatchObject(offer);
  await expect(fixer.work.agree(offerOf({ ...offer.terms, input_hash: "0".repeat(64) }))).rejects.toMatchObject({
    code: "request_conflict",
  });
  expect(await money()).toEqual(ESCROWED);
});

test("agreements made at once share a wallet, and stop at the budget", async () => {
  const { agree, money } = await workProject(chain);
  const answers = await Promise.allSettled([1, 2, 3, 4].map(() => agree()));
  expect(answers.map((answer) => answer.reason?.code ?? "agreed").sort()).toEqual([
    ...["agreed", "agreed", "agreed"],
    "budget",
  ]);
  expect(await money()).toEqual({ ...NOTHING, held: 9, out: 9 });
});

test("an agent cannot choose a payee, a key, a command or an escrow that the operator has not listed", async () => {
  const { project, fixer, wallet, draft, money } = await workProject(chain);
  const terms = await draft();
  const stranger = generateKeyPair();
  const inEscrow = (change) => ({ escrow: { ...terms.escrow, ...change } });
  const changes = [
    ...["payee", "contract", "token"].map((member) => inEscrow({ [member]: wallet.address })),
    inEscrow({ amount: "3000001" }),
    { amount: { ...terms.amount, units: 1 } },
    { evaluator: { name: "check", key: stranger.publicKey } },
    { evaluator: { name: "check", command_hash: "0".repeat(64) } },
    { evaluator: { name: "constructor", key: stranger.publicKey } },
    { buyer: { ...terms.buyer, agent: "other" } },
    { refund_at: terms.refund_at + 1 },
    { submit_by: 1 },
    { decide_by: terms.decide_by + 1e8, refund_at: terms.refund_at + 1e8 },
  ];
  const offers = [
    ...changes.map((change) => offerOf({ ...terms, ...change })),
    signOffer({ ...terms, provider: { name: "acme", key: stranger.publicKey } }, stranger.privateKey),
  ];
  for (const offer of offers) await expect(fixer.work.agree(offer)).rejects.toMatchObject({ code: "offer_refused" });
  expect(await project.history.receipts({ outcome: "deny" })).toHaveLength(offers.length);

  const unsigned = {
    terms: { ...terms, input_hash: "0".repeat(64) },
    provider_signature: offers[0].provider_signature,
  };
  await expect(fixer.work.agree(unsigned)).rejects.toThrow("The provider did not sign");
  await expect(draft({ provider: "stranger" })).rejects.toThrow("not listed under work.providers");
  await expect(draft({ evaluator: "true" })).rejects.toThrow("not listed under work.evaluators");
  expect(await money()).toEqual(NOTHING);
});

test("an agreement passes scope, guards, freezes and approvals like any call", async () => {
  const { project, fixer, config, folder, draft, money } = await workProject(chain);
  const offer = offerOf(await draft());
  const agreeUnder = async (settings) => {
    writeConfig({ ...config, agents: { fixer: { ...config.agents.fixer, ...settings } } }, folder);
    await project.apply();
    return fixer.work.agree(offer).catch((error) => error.data);
  };
  expect((await agreeUnder({ allow: ["/tools/work/another"] })).code).toBe("scope");
  expect((await agreeUnder({ guards: { sellers: ["another"] } })).code).toBe("guard");
  expect((await agreeUnder({ per_call: "USD 2" })).code).toBe("per_call");
  await project.freeze();
  expect((await agreeUnder({})).code).toBe("frozen");
  await project.unfreeze();
  const parked = await agreeUnder({ approve_above: "USD 1", must_prepay: true });
  expect([parked.code, await money()]).toEqual(["approval_pending", NOTHING]);

  await project.approve(parked.approvalId);
  await fixer.work.agree(offer);
  expect(await money()).toEqual(ESCROWED);
});

test("an escrow that could not be funded frees its hold at once, and the offer can be sent again", async () => {
  const { fixer, wallet, draft, money } = await workProject(chain, ({ agents }) => {
    agents.fixer.budget = "USD 500";
  });
  await expect(fixer.work.agree(offerOf(await draft({ amount: "USD 101" })))).rejects.toThrow(
    "too little of the token",
  );
  const offer = offerOf(await draft());
  await chain.client.setBalance({ address: wallet.address, value: 0n });
  await expect(fixer.work.agree(offer)).rejects.toThrow("nothing to pay for gas");
  expect(await money()).toEqual(NOTHING);

  await chain.client.setBalance({ address: wallet.address, value: 10n ** 18n });
  await fixer.work.agree(offer);
  expect(await money()).toEqual(ESCROWED);
});

test("nothing is sent to an address that is not the escrow contract", async () => {
  const { agree, money } = await workProject(chain, ({ work }) => {
    work.escrow = chain.token.address;
  });
  await expect(agree()).rejects.toThrow("has no chio escrow at");
  expect(await money()).toEqual(NOTHING);
});

test("an agreement is open to its agent and those who delegated to it, and to no other", async () => {
  const { project, fixer, money } = await workProject(chain);
  const child = await fixer.delegate({ name: "child", budget: "USD 3" });
  const terms = await child.work.draft({ provider: "acme", evaluator: "check", amount: "$3", input: INPUT });
  const { id, agreement } = await child.work.agree(offerOf(terms));
  const handIn = (agent) => agent.work.submit(submissionOf(agreement, GOOD), { input: INPUT, output: GOOD });

  const other = await project.agent("other");
  await expect(other.work.get(id)).rejects.toThrow("no such agreement");
  await expect(handIn(other)).rejects.toThrow("no such agreement");
  expect(await project.work.list({ agent: "other" })).toEqual([]);
  expect(await project.work.list({ agent: "fixer" })).toEqual([await fixer.work.get(id)]);

  await project.revoke(child.name);
  await expect(handIn(child)).rejects.toMatchObject({ code: "revoked" });
  await handIn(fixer);
  expect(await money()).toEqual(PAID);
});

test("a provider cannot be its own evaluator", async () => {
  const { draft } = await workProject(chain, ({ work }) => {
    work.evaluators.referee.public_key = acme.publicKey;
  });
  await expect(draft({ evaluator: "referee" })).rejects.toThrow("its own evaluator");
});

test.each([
  ['no "usdc" under payments.assets', ({ work }) => Object.assign(work, { asset: "usdc" })],
  ["either command or public_key", ({ work }) => Object.assign(work.evaluators, { empty: {} })],
  ["gets no secrets", ({ work }) => Object.assign(work.evaluators.check, { command: ["x", "${WALLET_KEY}"] })],
  ["gets no secrets", ({ work }) => Object.assign(work.evaluators.check, { command: ["x", "--token=abcdef"] })],
  ["choose another", (config) => Object.assign(config, { tools: { work: {} } })],
])("a config mistake is named: %s", async (message, change) => {
  const { folder, env } = await workConfig(chain, change);
  await expect(openTestProject(folder, env)).rejects.toThrow(message);
});
