// Adds to a history all that is no call to a model, through the real rules. Only the rails' answers are made up.

import { hashJson, NO_CONTENT_HASH } from "../../dist/core/hash.js";
import { uuid7 } from "../../dist/core/ids.js";
import { MAX_LISTINGS, MAX_PENDING_APPROVALS, MAX_UNCLOSED_ALLOCATIONS } from "../../dist/core/limits.js";
import { openProject } from "../../dist/index.js";
import { authorize } from "../../dist/ledger/rules/authorize.js";
import { close } from "../../dist/ledger/rules/close.js";
import { headOf } from "../../dist/ledger/rules/log.js";
import { ESCROW_RAIL } from "../../dist/payments/escrow/deposit.js";
import { openSettlement, recordAnswer } from "../../dist/payments/rules.js";
import { generateKeyPair, signOffer, signSubmission } from "../../dist/work/index.js";
import { openAgreement, recordCommandAnswer, recordSubmission } from "../../dist/work/rules.js";
import { choicesOf, termsOf } from "../../dist/work/terms.js";

const CALLS_PER_DEALING = 200;
const UNITS = 10_000;
const PRICE = { amount: String(UNITS), decimals: 6, currency: "USD" };
const ADDRESS = `0x${"1".repeat(40)}`;
const acme = generateKeyPair();

/** How many there are of each kind. Even a small project has some for every round to settle. */
export const dealingsAmong = (calls) => Math.max(20, Math.ceil(calls / CALLS_PER_DEALING));

const numbers = (length) => Array.from({ length }, (_, index) => index);
const cautiousAgent = (number) => `cautious-${Math.floor(number / MAX_PENDING_APPROVALS)}`;

/** The project is its own pool and its own market, so it has both sides of each. */
export function withDealings(config, count, { url, kernelKey, buyerKey }) {
  const offers = numbers(Math.min(count, MAX_LISTINGS)).map((number) => `/tools/sold/tool-${number}`);
  const budget = "budget: USD 1000000, allow: [/tools/*/*]";
  const cautious = [...new Set(numbers(count).map(cautiousAgent))];
  return `tools:
  sold: { url: "${url}/never-called", prices: { "*": USD 0.01 } }
  bought: { market: true }
  shop: {}
market: { url: "${url}", sources: ["${url}"], offers: [${offers}] }
${config}  dealer: { ${budget} }
  partner: { ${budget}, public_key: "${buyerKey}" }
  funded: { ${budget}, pool: "${kernelKey}" }
${cautious.map((name) => `  ${name}: { ${budget}, approve_above: USD 0.01 }\n`).join("")}`;
}

/** The project's gateway must be running, since it is the market's source. */
export async function addDealings(folder, count) {
  const project = await openProject(folder, { env: {} });
  const [listing] = (await project.market.discover()).listings;
  const capability = JSON.stringify(await project.partnerCapability("partner"));
  await project.market.activate(listing.id, { capability });
  const dealer = new Dealer(project, (await project.ledger.read(headOf)).policyRevision);
  for (const kind of ["purchase", "agreement", "marketCall", "lostCall", "reservation", "parkedCall", "allocation"]) {
    for (const left = numbers(count); left.length > 0; )
      await Promise.all(left.splice(0, MAX_UNCLOSED_ALLOCATIONS).map((number) => dealer[kind](number)));
  }
  await project.close();
}

class Dealer {
  constructor(project, policyRevision) {
    Object.assign(this, { project, policyRevision });
  }

  /** One in a hundred is paid for and not delivered. */
  async purchase(number) {
    const holdId = await this.#holdPayment("/tools/shop/buy", { number }, { rail: "x402", flow: "prepay" });
    await this.#commit(openSettlement, { holdId, details: {} });
    const ending = number % 100 === 0 ? { kind: "undelivered", reason: "HTTP 500" } : { kind: "delivered" };
    await this.#settle(holdId, { ...ending, contentHash: NO_CONTENT_HASH });
  }

  async agreement(number) {
    const order = { provider: "acme", evaluator: "tests", amount: "USD 0.01", input: `task ${number}` };
    const providers = { acme: { public_key: acme.publicKey, pay_to: ADDRESS } };
    const terms = termsOf(choicesOf(order, Date.now()), {
      work: { asset: "usd", escrow: ADDRESS, providers, evaluators: { tests: { command: ["true"] } } },
      payments: {
        assets: { usd: { address: ADDRESS, network: "own", decimals: 6 } },
        networks: { own: { chain_id: 1 } },
      },
      buyer: { agent: "dealer", key: this.project.publicKey },
      payer: ADDRESS,
    });
    const escrow = { rail: ESCROW_RAIL, flow: "hold_and_capture" };
    const holdId = await this.#holdPayment("/tools/shop/work", terms, escrow, { isUndriven: true });
    const offer = signOffer(terms, acme.privateKey);
    const { agreement } = await this.#commit(openAgreement, { offer, holdId, reference: terms.id });
    const submission = signSubmission(agreement, "done", acme.privateKey);
    await this.#commit(recordSubmission, submission);
    await this.#commit(recordCommandAnswer, { submission, decision: "accepted" });
    await this.#settle(holdId);
  }

  async marketCall(number) {
    const basis = { seller_key: this.project.publicKey };
    const holdId = await this.#hold("/tools/bought/tool-0", { number }, { basis });
    const cost = { units: UNITS, breakdown: {} };
    await this.#commit(close, { holdId, outcome: { kind: "completed", cost, contentHash: NO_CONTENT_HASH } });
  }

  async lostCall(number) {
    const holdId = await this.#hold("/tools/sold/tool-0", { number });
    await this.#commit(close, { holdId, outcome: { kind: "unknown", reason: "the connection was lost" } });
  }

  reservation(number) {
    return this.#hold("/tools/shop/errand", { number }, { isUndriven: true });
  }

  parkedCall(number) {
    return this.#hold("/tools/shop/errand", { number }, { agent: cautiousAgent(number), expected: "approval_pending" });
  }

  /** One in five is loaded, closed and settled. The rest are still on their way. */
  async allocation(number) {
    const { pools } = this.project;
    const signed = await pools.allocate("dealer", { to: await pools.identity(), amount: "USD 1" });
    if (number % 5 !== 0) return;
    await pools.load(signed);
    await pools.settle(pools.close(signed.metadata.ledger_event.allocation.id));
  }

  #holdPayment(resource, parameters, terms, more) {
    const basis = { payment_terms: { ...terms, seller: "acme", price: PRICE } };
    return this.#hold(resource, parameters, { basis, ...more });
  }

  async #hold(path, parameters, { agent = "dealer", basis = {}, isUndriven, expected = "held" } = {}) {
    const [, , server, tool] = path.split("/");
    const action = { parameters, parameter_hash: hashJson(parameters) };
    const request = { resource: { server, tool }, action, redaction_mode: "none", tool_origin: "caller_executed" };
    const ask = { callId: uuid7(), caller: { agent }, policyRevision: this.policyRevision, waitedMs: 0, isUndriven };
    const { status, nonce, refusal } = await this.#commit(authorize, {
      ...ask,
      request,
      quote: { units: UNITS, basis },
    });
    if ((refusal?.code ?? status) !== expected) throw new Error(`${path} gave ${refusal?.message ?? status}`);
    return nonce?.reserved_hold_id;
  }

  #settle(holdId, ending) {
    const observation = { status: "settled", reference: `0x${hashJson(holdId)}` };
    return this.#commit(recordAnswer, { holdId, observation, conversion: { units: UNITS }, ending });
  }

  #commit(operation, input) {
    return this.project.ledger.commit(operation, input);
  }
}
