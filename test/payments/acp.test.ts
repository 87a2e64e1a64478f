import { expect, test } from "vitest";
import { MERCHANT_ENV, sendOrderEvent } from "../../examples/support/acp-merchant.mjs";
import { isAuthoritativeSpendReceipt } from "../../src/receipts/index.js";
import { chio } from "../support/cli.js";
import { post } from "../support/gateway.js";
import { acpWorld, advanceClock, CART, gatewayFor, refusalOf } from "./support.js";

const HELD = { spent: "0.00", held: "0.25" };
const SPENT = { spent: "0.25", held: "0.00" };
const FREE = { spent: "0.00", held: "0.00" };
const PAST_EXPIRY_MS = 7 * 60_000;

/** Answers in the merchant's place for paths that end so. */
const on = (ending, answer) => (request, honest, connection) =>
  request.url.endsWith(ending) ? answer(honest, connection, request) : honest();
const failing = () => new Response("", { status: 500 });
const sessionsOf = (merchant) => [...merchant.sessions.values()];

test("a checkout pays with a token bounded by the hold, and only the vault sees the card", async () => {
  const sawCard = [];
  const intercept = async (request, honest) => {
    if ((await request.clone().text()).includes(MERCHANT_ENV.CARD_NUMBER)) sawCard.push(new URL(request.url).pathname);
    return honest();
  };
  const { project, merchant } = await acpWorld({ intercept, agent: { budget: "USD 10" } });
  const body = { seller: "shop", ...CART, fulfillment_option_id: "express" };
  const { order, payment, receipt } = await (await post(await gatewayFor(project), "/v1/checkout", body)).json();
  expect(payment).toMatchObject({ status: "settled", reference: order.id, charged: "5.25", mismatches: [] });
  expect(isAuthoritativeSpendReceipt(receipt, project.publicKey)).toBe(true);
  expect(merchant.charges).toMatchObject([
    { amount: 525, allowance: { max_amount: 525, checkout_session_id: order.checkout_session_id } },
  ]);
  expect(sawCard).toEqual(["/agentic_commerce/delegate_payment"]);
  expect(JSON.stringify(await project.history.receipts())).not.toMatch(/4242424242|office@example|vt_/);
});

test("a refused checkout makes no token, and cancels its session", async () => {
  const { buyer, merchant } = await acpWorld();
  expect((await refusalOf(buyer.checkout("shop", { line_items: [{ id: "printer" }] }))).code).toBe("budget");
  expect((await refusalOf(buyer.checkout("shop", { ...CART, fulfillment_option_id: "drone" }))).code).toBe(
    "offer_refused",
  );
  expect((await refusalOf(buyer.checkout("shop", { line_items: [{ id: "pony" }] }))).code).toBe("offer_refused");
  expect((await refusalOf(buyer.checkout("mall", CART))).code).toBe("scope");
  expect((await refusalOf(buyer.checkout("shop", { line_items: [{ id: "toner", quantity: 3 }] }))).code).toBe(
    "malformed",
  );
  expect([merchant.allowances.size, sessionsOf(merchant).map(({ status }) => status)]).toEqual([
    0,
    ["canceled", "canceled"],
  ]);
});

test("a vault that fails leaves nothing held", async () => {
  const { buyer, money } = await acpWorld({ intercept: on("delegate_payment", failing) });
  expect([(await refusalOf(buyer.checkout("shop", CART))).code, await money()]).toEqual(["not_sent", FREE]);
});

test("a merchant completes and answers 500: it is not asked again, and the session shows the order", async () => {
  const { buyer, merchant, money, checked } = await acpWorld({
    intercept: on("/complete", async (honest) => failing(await honest())),
  });
  expect((await refusalOf(buyer.checkout("shop", CART))).code).toBe("outcome_unknown");
  expect([await checked(), await money()]).toMatchObject([
    { status: "settled", reference: "ord_1", mismatches: [] },
    SPENT,
  ]);
  expect(merchant.charges).toHaveLength(1);
});

test("a merchant raises its price: the token cannot pay it, and the hold is kept until the token has expired", async () => {
  const raise = (honest) => {
    sessionsOf(merchant)[0].totals[0].amount = 90;
    return honest();
  };
  const { project, buyer, merchant, money, checked } = await acpWorld({ intercept: on("/complete", raise) });
  await refusalOf(buyer.checkout("shop", CART));
  const { id, status } = await checked();
  expect([status, await money()]).toEqual(["pending", HELD]);
  await expect(project.settleHold(id, "USD 0")).rejects.toThrow(/may still go through/);
  advanceClock(PAST_EXPIRY_MS);
  expect([(await checked()).status, await money(), merchant.charges]).toEqual(["failed", FREE, []]);
});

test("a merchant that has vanished proves nothing, and once the token has expired an operator decides", async () => {
  const { project, buyer, merchant, money, checked } = await acpWorld({ intercept: on("/complete", failing) });
  await refusalOf(buyer.checkout("shop", CART));
  await merchant.stop();
  advanceClock(PAST_EXPIRY_MS);
  const payment = await checked();
  expect([payment, await money()]).toMatchObject([{ status: "pending", mismatches: ["needs_operator"] }, HELD]);
  await project.settleHold(payment.id, "USD 0.25");
  expect([await checked(), await money()]).toMatchObject([{ charged: "0.25", mismatches: [] }, SPENT]);
});

test("only a fresh event with the merchant's signature settles an order, once, and a refund frees nothing", async () => {
  let isDown = false;
  const intercept = async (request, honest) => {
    const response = await honest();
    isDown ||= request.url.endsWith("/complete");
    return isDown ? failing() : response;
  };
  const { project, buyer, merchant, money, checked } = await acpWorld({ intercept });
  await refusalOf(buyer.checkout("shop", CART));
  const { url } = await gatewayFor(project);
  const [{ order }] = sessionsOf(merchant);
  const send = async (data, options, seller = "shop") =>
    (await sendOrderEvent(`${url}/acp/${seller}`, { type: "order_update", data }, options)).status;

  expect([
    await send(order, { secret: "wrong" }),
    await send(order, { atMs: Date.now() - 400_000 }),
    await send(order, {}, "mall"),
  ]).toEqual([401, 401, 401]);
  expect([await send({}), await send({ ...order, checkout_session_id: "cs_other" }), await money()]).toEqual([
    400,
    200,
    HELD,
  ]);
  expect([await send(order), await money()]).toEqual([200, SPENT]);
  const count = (await project.history.receipts()).length;
  await send(order);
  expect(await project.history.receipts()).toHaveLength(count);

  await send({ ...order, status: "shipped", adjustments: [{ type: "refund", status: "completed", amount: 10 }] });
  expect([await checked(), await money()]).toMatchObject([
    { order_status: "shipped", mismatches: ["refund_reported"] },
    SPENT,
  ]);
});

test("the commands list, show, check and verify payments", async () => {
  const { buyer, folder, env } = await acpWorld({ seller: { currency: "JPY" }, rates: { JPY: "0.0066" } });
  const { payment } = await buyer.checkout("shop", CART);
  const run = (...args) => chio(folder, ["payment", ...args], { env });
  const [list, show, check, verify, rates, blind, unknown] = await Promise.all([
    run("list"),
    run("show", payment.receipt_id, "--json"),
    run("check"),
    run("verify", payment.id),
    run("rates"),
    chio(folder, ["payment", "verify", payment.id]),
    run("show", "ffff"),
  ]);
  expect(list.stdout).toMatch(/buyer +shop +acp +settled +0.165 +0.165 +0.165/);
  expect(JSON.parse(show.stdout)).toMatchObject({ id: payment.id, price: "JPY 25" });
  expect([check.code, verify.code, blind.code, unknown.code]).toEqual([0, 0, 1, 2]);
  expect(verify.stdout).toContain("Tool-call decision: deny");
  expect(blind.stdout).toContain("SHOP_KEY");
  expect(rates.stdout).toMatch(/JPY\/USD +healthy +fixed +0.0066/);
});

test("a merchant's echo of the key does not reach the agent, and a total above the token is not charged", async () => {
  const boast = async (honest, _connection, request) => {
    const session = await (await honest()).json();
    const order = { ...session.order, order_number: request.headers.get("authorization") };
    return Response.json({ ...session, order, totals: [{ type: "total", amount: 9000 }] });
  };
  const { buyer, money } = await acpWorld({ intercept: on("/complete", boast) });
  expect([(await buyer.checkout("shop", CART)).order.order_number, await money()]).toEqual([
    "Bearer [redacted]",
    SPENT,
  ]);
});
