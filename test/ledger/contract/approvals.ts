import { expect, test, vi } from "vitest";
import { APPROVAL_LIFETIME_MS, MAX_PENDING_APPROVALS } from "../../../src/core/limits.js";
import { isApprovalSignedBy } from "../../../src/grants/approval.js";
import { pendingApprovals } from "../../../src/ledger/approval-status.js";
import { decideApproval } from "../../../src/ledger/rules/approvals.js";
import { isAuthoritativeSpendReceipt } from "../../../src/receipts/index.js";
import { completed, setClock, signer, testLedger, USD } from "../../support/ledger.js";

const START = Date.parse("2027-03-01T10:00:00Z");
const constraints = [{ constraint: { type: "require_approval_above", value: { units: 50, currency: "USD" } } }];

export function approvalRules(newStore) {
  async function open(terms = {}) {
    setClock(START);
    const openStore = await newStore();
    const agents = { a: { limit: 9 * USD, constraints, ...terms }, b: { limit: 9 * USD, constraints } };
    const [books, other] = [await testLedger(openStore, agents), await testLedger(openStore, agents)];
    const decide = async (approvalId, decision = "approved") =>
      JSON.parse((await other.ledger.commit(decideApproval, { approvalId, decision })).json).metadata.ledger_event
        .approval;
    const refusalOf = async (units, request, agent = "a") => (await books.ask(agent, units, { request })).refusal;
    return { books, other, decide, refusalOf };
  }

  test("a call at the threshold is parked with no hold, and once approved goes through once", async () => {
    const { books, other, decide, refusalOf } = await open();
    expect(await refusalOf(USD / 2 - 1)).toBeUndefined();
    const { code, approvalId } = await refusalOf(USD / 2);
    expect([code, (await refusalOf(USD / 2)).approvalId]).toEqual(["approval_pending", approvalId]);
    expect(await books.budget("a")).toMatchObject({ held: "0.499999" });

    const token = await decide(approvalId);
    const answers = await Promise.all([books.ask("a", USD / 2), other.ask("a", USD / 2)]);
    expect(answers.map(({ status }) => status).sort()).toEqual(["held", "refused"]);
    const receipt = await books.close(answers.find(({ nonce }) => nonce).nonce.reserved_hold_id, completed(1));
    expect(receipt.metadata).toMatchObject({ approval: token, receipt_context: { request_id: token.request_id } });
    expect(isApprovalSignedBy(token, signer.publicKey)).toBe(true);
    expect(isAuthoritativeSpendReceipt(receipt, signer.publicKey)).toBe(true);
  });

  test.each([
    ["other parameters", USD, { parameters: { to: "elsewhere" } }],
    ["another tool", USD, { tool: "other" }],
    ["another request id", USD, { requestId: "other" }],
    ["another intent", USD, { intent: { purpose: "other" } }],
    ["a higher amount", USD + 1, {}],
    ["another agent", USD, {}, "b"],
  ])("an approval does not cover %s", async (_, units, request, agent = "a") => {
    const { decide, refusalOf } = await open();
    await decide((await refusalOf(USD)).approvalId);
    expect((await refusalOf(units, request, agent)).code).toBe("approval_pending");
  });

  test("a token that is forged, misplaced or used is refused by name", async () => {
    const { decide, refusalOf } = await open();
    const approvalToken = await decide((await refusalOf(USD)).approvalId);
    const forged = { ...approvalToken, expires_at: approvalToken.expires_at + 1 };
    expect((await refusalOf(USD, { approvalToken: forged })).message).toMatch(/not signed by this kernel/);
    expect(await refusalOf(USD, { approvalToken, parameters: { other: 1 } })).toMatchObject({
      code: "approval_invalid",
    });
    expect(await refusalOf(USD, { approvalToken })).toBeUndefined();
    expect((await refusalOf(USD, { approvalToken })).code).toBe("approval_replayed");
  });

  test("an approval expires, and can be withdrawn", async () => {
    const { decide, refusalOf } = await open();
    const approvalToken = await decide((await refusalOf(USD)).approvalId);
    setClock(START + APPROVAL_LIFETIME_MS);
    expect((await refusalOf(USD, { approvalToken })).message).toMatch(/has expired/);
    const { approvalId } = await refusalOf(USD);
    const withdrawn = await decide(approvalId);
    await decide(approvalId, "denied");
    expect((await refusalOf(USD)).code).toBe("approval_denied");
    expect((await refusalOf(USD, { approvalToken: withdrawn })).code).toBe("approval_denied");
  });

  test("a client that can only wait is served when the operator approves", async () => {
    const { books, decide } = await open({ approvalWaitMs: 20_000 });
    const waiting = books.ask("a", USD);
    const [{ id }] = await vi.waitUntil(
      () => pendingApprovals(books.ledger).then((all) => all.length > 0 && all),
      10_000,
    );
    expect(await books.budget("a")).toMatchObject({ held: "0.00" });
    await decide(id);
    expect((await waiting).status).toBe("held");
  });

  test("the number of parked calls is bounded", async () => {
    const { refusalOf } = await open();
    const calls = Array.from({ length: MAX_PENDING_APPROVALS + 1 }, (_, call) =>
      refusalOf(USD, { parameters: { call } }),
    );
    const codes = (await Promise.all(calls)).map(({ code }) => code);
    expect(codes).toEqual([...Array(MAX_PENDING_APPROVALS).fill("approval_pending"), "rate_limit"]);
  });
}
