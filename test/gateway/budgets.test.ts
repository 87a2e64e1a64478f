import { describe, expect, onTestFinished, test, vi } from "vitest";
import { writeConfig } from "../support/folders.js";
import { chat, gate, post } from "../support/gateway.js";
import {
  answering,
  callReceipts,
  EVENTS,
  eventually,
  fateOf,
  message,
  money,
  SSE,
  silentPort,
  start,
  tally,
  times,
  verdicts,
} from "./fixtures.js";

const using = (output) => () => ({ usage: { input: 0, output } });
const atOnce = async (count, call) => tally(await Promise.all(times(count, (index) => fateOf(call(index)))));

describe("calls at once", () => {
  test.each([
    [50, "USD 1", 10],
    [200, "USD 2", 20],
  ])("%i that each use USD 0.10 of %s: %i reach the provider", async (count, budget, served) => {
    const gateway = await start({ fixer: { budget }, answer: using(10_000) });
    expect(await atOnce(count, () => chat(gateway))).toEqual({ 200: served, "402 budget": count - served });
    expect(gateway.provider.requests).toHaveLength(served);
    expect(await money(gateway)).toEqual({ spent: served / 10, held: 0 });
  });

  test("wait behind open holds, and all finish", async () => {
    const reply = gate();
    let [inFlight, most] = [0, 0];
    const answer = async () => {
      most = Math.max(most, ++inFlight);
      await reply.opened;
      inFlight--;
      return using(100)();
    };
    const gateway = await start({ fixer: { budget: "USD 5" }, answer });
    const fates = atOnce(20, () => chat(gateway, { max_tokens: 64_000 }));
    await eventually(() => expect(inFlight).toBe(7));
    expect(await money(gateway)).toEqual({ spent: 0, held: 4.48 });
    reply.open();
    expect(await fates).toEqual({ 200: 20 });
    expect([most, await money(gateway)]).toEqual([7, { spent: 0.02, held: 0 }]);
  });

  test("with no cap each hold the model's ceiling", async () => {
    const reply = gate();
    const gateway = await start({ fixer: { budget: "USD 2000" }, answer: () => reply.opened });
    const fates = atOnce(20, () => chat(gateway, { max_tokens: undefined }));
    await eventually(() => expect(gateway.provider.requests).toHaveLength(20));
    expect((await gateway.project.holds()).map(({ amount }) => amount)).toEqual(times(20, () => "1.28"));
    reply.open();
    expect(await fates).toEqual({ 200: 20 });
  });

  test("a wait in vain is a 429 that may be retried", async () => {
    const reply = gate();
    const gateway = await start({ fixer: { budget: "USD 0.15", wait: "0s" }, answer: () => reply.opened });
    const first = fateOf(chat(gateway));
    await eventually(() => expect(gateway.provider.requests).toHaveLength(1));
    const { status, headers } = await chat(gateway);
    expect([status, headers.get("retry-after"), headers.get("x-should-retry")]).toEqual([429, "1", "true"]);
    reply.open();
    expect(await first).toBe("200");
  });

  test("none is dropped while the config is applied again and again", async () => {
    const gateway = await start({ answer: using(100) });
    let isApplying = true;
    const callers = times(8, async () => {
      const fates = [];
      while (isApplying) fates.push(await fateOf(chat(gateway, { stream: fates.length % 2 === 0 })));
      return fates;
    });
    for (let edit = 1; edit <= 8; edit++) {
      await eventually(() => expect(gateway.provider.requests.length).toBeGreaterThan(edit * 10));
      writeConfig({ ...gateway.settings, agents: { fixer: { budget: `USD ${20 + edit}` } } }, gateway.folder);
      await gateway.project.apply();
    }
    isApplying = false;
    const sent = tally((await Promise.all(callers)).flat());
    expect(sent).toEqual({ 200: gateway.provider.requests.length });
    expect(await money(gateway)).toEqual({ spent: sent[200] / 1000, held: 0 });
    expect(new Set((await callReceipts(gateway)).map(({ policy_hash }) => policy_hash)).size).toBeGreaterThan(1);
  });
});

test("after 1,000 mixed outcomes, spend is the receipts' sum and only listed unknowns are held", async () => {
  const aborts = new Map();
  const REPLIES = {
    served: (response) => response.writeHead(200, SSE).end(EVENTS.usage + EVENTS.done),
    aborted(response, id) {
      aborts.get(id).abort();
      setImmediate(() => REPLIES.served(response));
    },
    rejected: (response) => response.writeHead(429).end('{"error":{}}'),
    cut: (response) => response.writeHead(200, SSE).write(EVENTS.text("Hi"), () => response.destroy()),
  };
  const gateway = await start({
    fixer: { budget: "USD 100" },
    intercept: answering((response, { body }) => REPLIES[body.kind](response, body.id)),
  });
  const { providers, models } = gateway.settings;
  const closed = await silentPort();
  providers.down = { api: "openai", url: `http://127.0.0.1:${closed.port}/v1` };
  models.down = { ...models.flat, provider: "down" };
  writeConfig(gateway.settings, gateway.folder);
  await gateway.project.apply();
  await closed.close();

  const kinds = [...Object.keys(REPLIES), "refused"];
  let next = 0;
  const caller = async () => {
    for (let id = next++; id < 1000; id = next++) {
      const kind = kinds[id % kinds.length];
      const { signal } = aborts.set(id, new AbortController()).get(id);
      const fields = { stream: true, kind, id, model: kind === "refused" ? "down" : "flat" };
      await fateOf(chat(gateway, fields, { signal })).catch((error) => expect(error.name).toBe("AbortError"));
    }
  };
  await Promise.all(times(25, caller));

  await eventually(async () => expect(await money(gateway)).toEqual({ spent: 0.4, held: 20 }));
  const receipts = await callReceipts(gateway);
  expect(tally(receipts.map(({ decision }) => decision.verdict))).toEqual({
    allow: 600,
    incomplete: 200,
    cancelled: 200,
  });
  expect(receipts.reduce((sum, { metadata }) => sum + metadata.financial.cost_charged, 0)).toBe(400_000);
  expect(tally((await gateway.project.holds()).map(({ state }) => state))).toEqual({ unknown: 200 });
});

test.each([
  ["Asia/Tokyo", "2027-03-10T03:00:00Z", "2027-03-10T15:00:00Z"],
  ["Europe/Berlin", "2027-03-27T23:00:00Z", "2027-03-28T22:00:00Z"],
  ["Europe/Berlin", "2027-10-30T22:00:00Z", "2027-10-31T23:00:00Z"],
])("a daily budget in %s, used up at %s, is back at %s", async (timezone, spentAt, midnight) => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(spentAt) });
  onTestFinished(() => vi.useRealTimers());
  const gateway = await start({
    config: { timezone },
    fixer: { budget: "USD 0.10", per: "day" },
    answer: using(10_000),
  });
  expect(await fateOf(chat(gateway))).toBe("200");
  vi.setSystemTime(Date.parse(midnight) - 1000);
  expect((await (await chat(gateway)).json()).error.message).toContain(`resets at ${midnight}`);
  vi.setSystemTime(Date.parse(midnight));
  expect(await fateOf(chat(gateway))).toBe("200");
});

test("an overrun is charged its hold, and the excess is recorded and comes off the budget", async () => {
  const gateway = await start({ fixer: { budget: "USD 0.30" }, answer: using(25_000) });
  expect(await fateOf(chat(gateway))).toBe("200");
  const [overrun, call] = await gateway.project.history.receipts({ limit: 2 });
  expect(call.metadata.financial.cost_charged).toBe(100_000);
  expect(overrun.metadata.ledger_event).toMatchObject({ type: "overrun", spent_units: 150_000 });
  expect(await money(gateway)).toEqual({ spent: 0.25, held: 0 });
  expect(await fateOf(chat(gateway))).toBe("402 budget");
});

test("a reply with no usage is charged its hold, and a free model is served when nothing is left", async () => {
  const models = { free: { provider: "openai", price: { input: 0, output: 0 } } };
  const gateway = await start({ models, fixer: { budget: "USD 0.10" }, answer: () => ({ rawUsage: null }) });
  expect(await fateOf(chat(gateway))).toBe("200");
  expect(await money(gateway)).toEqual({ spent: 0.1, held: 0 });
  expect(await fateOf(chat(gateway, { model: "free" }))).toBe("200");
});

describe("when money is tight", () => {
  const thinker = message({ max_tokens: 32_000, thinking: { type: "enabled", budget_tokens: 31_999 } });
  const long = message({ messages: [{ role: "user", content: "word ".repeat(30_000) }] });
  const fixer = { budget: "USD 0.20" };

  test("the cap is left alone, and the refusal says which would have fitted", async () => {
    const gateway = await start({ fixer });
    const { error } = await (await post(gateway, "/v1/messages", thinker)).json();
    const cap = Number(/An output cap of (\d+) tokens would have fitted/.exec(error.message)[1]);
    expect(gateway.provider.requests).toEqual([]);
    expect(await fateOf(post(gateway, "/v1/messages", message({ max_tokens: cap })))).toBe("200");
  });

  test("lower_cap lowers the cap and the thinking budget together, and the receipt says so", async () => {
    const gateway = await start({ fixer: { budget: "USD 0.125", lower_cap: true } });
    expect(await fateOf(post(gateway, "/v1/messages", thinker))).toBe("200");
    const { max_tokens, thinking } = gateway.provider.requests[0].body;
    expect(max_tokens).toBeGreaterThan(7000);
    expect(max_tokens).toBeLessThan(8334);
    expect(thinking.budget_tokens).toBe(max_tokens - 1);
    const [{ metadata }] = await callReceipts(gateway);
    expect(metadata.hold_basis).toMatchObject({ cap_lowered_from: 32_000, wrote: { max_tokens } });
  });

  test("the provider's counter makes the hold fit, and is not asked when there is room", async () => {
    const gateway = await start({ fixer, countTokens: () => 30_000 });
    expect(await fateOf(post(gateway, "/v1/messages", message()))).toBe("200");
    expect(gateway.provider.countRequests).toEqual([]);
    expect(await fateOf(post(gateway, "/v1/messages", long))).toBe("200");
    expect(gateway.provider.countRequests).toHaveLength(1);
    expect((await callReceipts(gateway))[1].metadata.hold_basis).toMatchObject({
      input_from: "counter",
      counted_tokens: 30_000,
    });
  });

  test.each([
    ["fails", (response) => response.writeHead(500).end('{"input_tokens":1}')],
    ["talks nonsense", (response) => response.end("<html>")],
    ["hangs", () => vi.advanceTimersByTime(5000)],
  ])("a counter that %s leaves the wide bound", async (_, reply) => {
    const gateway = await start({ fixer, intercept: answering(reply) });
    const { fetch } = await gateway.project.agent("fixer");
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => vi.useRealTimers());
    expect(await fateOf(fetch(`${gateway.url}/v1/messages`, { method: "POST", body: JSON.stringify(long) }))).toBe(
      "402 budget",
    );
    expect(gateway.provider.countRequests.length).toBeGreaterThan(0);
    expect([gateway.provider.requests, await verdicts(gateway)]).toEqual([[], ["deny"]]);
  });
});
