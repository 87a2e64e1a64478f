import { CURRENCY } from "../core/money.js";
import { Refusal } from "../core/refusal.js";
import type { Hangup } from "../kernel/call.js";
import type { Caller } from "../ledger/rules/admission.js";
import { headOf } from "../ledger/rules/log.js";
import { type Deposit, ESCROW_RAIL } from "../payments/escrow/deposit.js";
import { connectNetwork, type EvmNetwork } from "../payments/evm.js";
import { type Settlement, settlements } from "../payments/rows.js";
import type { Offer, WorkOrder, WorkStatus, WorkTerms } from "./documents.js";
import type { WorkParts } from "./parts.js";
import { planAgreement, resourceOf } from "./plan.js";
import type { Engagement } from "./rows.js";
import { openAgreement, progressOf } from "./rules.js";
import type { WorkSettings } from "./settings.js";
import { readOffer } from "./shapes.js";
import { checkOffer } from "./signing.js";
import { findWork } from "./status.js";
import { checkTerms, choicesOf, depositOf, type Setting, termsOf } from "./terms.js";

/** From an agent's wish to a funded escrow. */
export class Agreements {
  constructor(private readonly parts: WorkParts) {}

  /** Terms for the provider to sign. They bind nobody, and hold nothing. */
  async draft(caller: Caller, order: WorkOrder): Promise<WorkTerms> {
    const choices = choicesOf(order, Date.now());
    await this.parts.kernel.admitFree(caller, [resourceOf(choices.provider)]);
    return termsOf(choices, (await this.#settingFor(caller))());
  }

  /** Holds the amount, signs, and funds the escrow. The same offer sent again carries on where it was cut off. */
  async agree(caller: Caller, offered: unknown, hangup?: Hangup): Promise<WorkStatus> {
    const { ledger, kernel } = this.parts;
    const offer = readOffer(offered);
    const { terms } = offer;
    checkOffer(offer);
    const earlier = terms.buyer.agent === caller.agent ? await ledger.read((view) => progressOf(view, terms)) : {};
    if (earlier.engagement || earlier.holdId) await kernel.admitFree(caller, [resourceOf(terms.provider.name)]);
    const engagement =
      earlier.engagement ?? (await this.#open(offer, earlier.holdId ?? (await this.#hold(caller, terms, hangup))));
    await this.#fund(engagement);
    return findWork(ledger, terms.id);
  }

  async #hold(caller: Caller, terms: WorkTerms, hangup: Hangup | undefined): Promise<string> {
    const { kernel, policy, settlements } = this.parts;
    await policy.refresh();
    const setting = await this.#settingFor(caller);
    const decimals = policy.payments.settings.assets[setting().work.asset]?.decimals ?? 0;
    const price = { amount: terms.escrow.amount, decimals, currency: CURRENCY };
    const payment = { rail: ESCROW_RAIL, flow: "hold_and_capture", seller: terms.provider.name, price } as const;
    const quote = await settlements.quote(payment);
    const plan = () => planAgreement(terms, quote, () => checkTerms(terms, setting(), Date.now()));
    return (await kernel.reserve(caller, plan, hangup)).nonce.reserved_hold_id;
  }

  async #open(offer: Offer, holdId: string): Promise<Engagement> {
    const { ledger, kernel, rail } = this.parts;
    try {
      const reference = await rail.prepare(depositOf(offer.terms));
      return await ledger.commit(openAgreement, { offer, holdId, reference });
    } catch (error) {
      if (!(error instanceof Refusal) || error.code === "store_unavailable") throw error;
      // Should another request have pledged the hold meanwhile, the ledger refuses to free it.
      const receipt = await kernel.close(holdId, { kind: "not_sent", reason: error.message }).catch(() => undefined);
      throw Refusal.from({ ...error.data, receiptId: receipt?.id });
    }
  }

  async #fund({ id, holdId }: Engagement): Promise<void> {
    const { ledger, rail } = this.parts;
    const settlement = await ledger.read(({ books }) => books.require(settlements, holdId) as Settlement<Deposit>);
    if (settlement.status !== "pending") return;
    const observation = await rail.fund(settlement).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
      const advice = `${id} is agreed and held, and its escrow may not be funded. Send the same offer again.`;
      throw new Refusal(error.code, `${error.message} ${advice}`);
    });
    await this.parts.settlements.record(settlement, observation);
  }

  /** The result reads the policy each time that it is called, as a plan must. */
  async #settingFor({ agent }: Caller): Promise<() => Setting> {
    const { ledger, policy } = this.parts;
    const buyer = { agent, key: (await ledger.read(headOf)).kernelKey };
    const payer = (await this.#network()).wallet().account.address.toLowerCase();
    return () => ({ work: this.#settings(), payments: policy.payments.settings, buyer, payer });
  }

  #network(): Promise<EvmNetwork> {
    const { payments } = this.parts.policy;
    const name = payments.settings.assets[this.#settings().asset]?.network ?? "";
    return connectNetwork(name, payments.network(name));
  }

  #settings(): WorkSettings {
    const { work } = this.parts.policy;
    if (work) return work;
    throw new Refusal("not_configured", "The config has no work section, which lists providers and evaluators.");
  }
}
