import { expect, test } from "vitest";
import { sha256Hex } from "../../src/core/hash.js";
import { adminClient } from "../admin/support.js";
import { post, serverOf } from "../support/gateway.js";
import { ESCROWED, GOOD, INPUT, offerOf, PAID, sharedChain, submissionOf, verdictOf, workProject } from "./support.js";

const chain = sharedChain();
const ORDER = { provider: "acme", evaluator: "check", amount: "USD 3", input_hash: sha256Hex(INPUT) };

async function gateway() {
  const setup = await workProject(chain);
  const { url } = await serverOf(setup.project);
  const key = await setup.project.token("fixer");
  const send = async (route, body, as = key) => {
    const response = await post({ url, key: as }, `/v1/work/${route}`, body);
    return { status: response.status, body: await response.json() };
  };
  return { ...setup, url, key, send };
}

test("an agent buys work over HTTP, and the operator sees it", async () => {
  const { project, url, key, send, money } = await gateway();
  const terms = (await send("terms", { ...ORDER, submit_within: "2h" })).body;
  expect((await send("agreements", offerOf(terms), "no key")).status).toBe(401);
  const { id, agreement } = (await send("agreements", offerOf(terms))).body;

  const submission = submissionOf(agreement, GOOD);
  const paid = await send("submissions", { submission, input: INPUT, output_base64: btoa(GOOD) });
  expect([paid.body.state, await money()]).toEqual(["paid", PAID]);

  const shown = await fetch(`${url}/v1/work/agreements/${id}`, { headers: { "x-api-key": key } });
  const admin = adminClient(url, await project.controlToken());
  expect(await shown.json()).toEqual(paid.body);
  expect((await admin("/work")).body.items).toEqual([paid.body]);
  expect((await admin(`/work/${id}`)).body).toEqual(paid.body);
});

test("a remote evaluator's verdict needs no key, and only its signature counts", async () => {
  const { agree, submit, send, money } = await gateway();
  const agreement = await agree({ evaluator: "referee" });
  await submit(agreement, GOOD);
  const verdict = verdictOf(agreement, GOOD, "accepted");
  expect((await send("verdicts", { ...verdict, signature: "0".repeat(128) }, "")).status).toBe(400);
  expect((await send("verdicts", { ...verdict, padding: "x".repeat(5000) }, "")).status).toBe(413);
  expect(await money()).toEqual(ESCROWED);

  expect((await send("verdicts", verdict, "")).body).toEqual({ id: agreement.terms.id, state: "paid" });
  expect(await money()).toEqual(PAID);
});

test("not even the control token reconciles a hold whose escrow can pay", async () => {
  const { project, url, agree, money } = await gateway();
  const { terms } = await agree();
  const [{ metadata }] = await project.history.receipts({ outcome: "allow" });
  const report = {
    execution_nonce: metadata.execution_nonce,
    arguments: terms,
    realized_cost: { units: 0, currency: "USD" },
  };
  const response = await post({ url, key: await project.controlToken() }, "/v1/reconcile", report);
  expect(await response.text()).toContain("may still go through");
  expect(await money()).toEqual(ESCROWED);
});

test("bad input is refused with its cause", async () => {
  const { send } = await gateway();
  const cases = [
    ["terms", { ...ORDER, pay_to: "0x" }, "unknown field"],
    ["terms", { ...ORDER, amount: 3 }, "has no currency"],
    ["terms", { ...ORDER, amount: { toString: 1 } }, "is not an amount of money"],
    ["terms", { ...ORDER, amount: "USD 0" }, "above zero"],
    ["terms", { ...ORDER, input_hash: "abc" }, "64 hex digits"],
    ["terms", { ...ORDER, submit_within: "90d" }, "from 1s to 30d"],
    ["agreements", { terms: {} }, "terms.schema is missing"],
    ["submissions", { submission: {}, output: 1 }, "as a string"],
    ["submissions", { submission: {} }, "needs output"],
    ["verdicts", "[]", "one JSON object"],
  ];
  for (const [route, body, cause] of cases) {
    const { status, body: answer } = await send(route, body);
    expect([status, answer.error.message]).toEqual([400, expect.stringContaining(cause)]);
  }
});
