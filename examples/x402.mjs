// An agent buys from an x402 seller until its budget says no. The chain, the seller and the money are all local.
import { formatUnits } from "viem";
import { startChain } from "./support/chain.mjs";
import { showRefusal, showSettled, withProject } from "./support/purchase-story.mjs";
import { paymentsFor, startFacilitator, startSeller } from "./support/x402-seller.mjs";

const chain = await startChain();
const facilitator = await startFacilitator(chain);
const seller = await startSeller(chain, facilitator, { prices: { "/forecast": 600_000 } });
const wallet = await chain.account({ tokens: 10_000_000n });

const config = {
  payments: paymentsFor(chain, { weather: { rail: "x402", url: seller.url, assets: ["tusd"], pay_to: seller.payTo } }),
  agents: { researcher: { budget: "USD 1.00", allow: ["/tools/weather/fetch"] } },
};

try {
  await withProject(config, { WALLET_KEY: wallet.key }, async (project) => {
    const researcher = await project.agent("researcher");
    const bought = await researcher.buy(`${seller.url}/forecast`);
    console.log(`The researcher buys a forecast for ${bought.payment.price}: ${await bought.response.text()}`);
    await showSettled(project, bought);

    console.log("It asks for another. The wallet could pay, and the budget cannot.");
    await showRefusal(project, researcher.buy(`${seller.url}/forecast`));

    const received = formatUnits(await chain.balanceOf(seller.payTo), chain.token.decimals);
    const { spent } = await researcher.budget();
    console.log(`The seller has ${received} test dollars on chain, and the ledger has USD ${spent} spent.`);
    if (Number(received) !== Number(spent)) throw new Error("The chain and the ledger disagree.");
  });
} finally {
  await Promise.all([seller.stop(), facilitator.stop(), chain.stop()]);
}
