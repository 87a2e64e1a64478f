// An agent orders from an ACP merchant until its budget says no. The merchant, the vault and the card are all local.
import { MERCHANT_ENV, startMerchant } from "./support/acp-merchant.mjs";
import { showRefusal, showSettled, withProject } from "./support/purchase-story.mjs";

const merchant = await startMerchant({ prices: { toner: 2800 } });

const config = {
  payments: { rates: { EUR: "1.08" }, sellers: { shop: { ...merchant.settings, currency: "EUR" } } },
  agents: { office: { budget: "USD 50.00", allow: ["/tools/shop/checkout"] } },
};

try {
  await withProject(config, MERCHANT_ENV, async (project) => {
    const office = await project.agent("office");
    const cart = { line_items: [{ id: "toner" }], buyer: { email: "office@example.com" } };
    const bought = await office.checkout("shop", cart);
    const [{ allowance }] = merchant.charges;
    console.log(`The office orders toner for ${bought.payment.price}, and gets the order ${bought.order.id}.`);
    console.log(
      `The merchant never saw the card: its token was for ${allowance.max_amount} cents and this session alone.`,
    );
    await showSettled(project, bought);

    console.log("It orders more, and no token is made.");
    await showRefusal(project, office.checkout("shop", cart));
    console.log(
      `The card was charged ${merchant.charges.length} time, and the ledger has USD ${(await office.budget()).spent} spent.`,
    );
  });
} finally {
  await merchant.stop();
}
