import { recordEvent } from "../../src/ledger/rules/log.js";
import { writeConfig } from "../support/folders.js";
import { openTestProject, startTestGateway } from "../support/gateway.js";
import { httpServer } from "../support/http.js";
import { httpToolServer } from "../tools/fixtures.js";

export const TIERS = { new: { ceiling: "USD 0.15" }, known: { calls: 3, score: 0.6, ceiling: "USD 10" } };

/** Edits a side's settings in place, and applies them. */
export function reconfigure(side, edit) {
  edit(side.settings);
  writeConfig(side.settings, side.folder);
  return side.project.apply();
}

/** A gateway that offers `/tools/search/echo`, and has the tiered partner `acme`. */
export async function startSeller(buyerKey, { price = "USD 0.05", store = undefined } = {}) {
  const tool = await httpToolServer();
  const agents = {
    staff: { budget: "USD 100", allow: ["/tools/*"] },
    acme: { budget: "USD 20", allow: ["/tools/search/echo", "/tools/search/pid"], public_key: buyerKey, tiered: true },
  };
  const tools = { search: { url: tool.url, prices: { "*": price } } };
  const seller = await startTestGateway({ config: { store, tools, agents, market: { tiers: TIERS } } });
  const offers = [{ resource: "/tools/search/echo", description: "Says it back" }];
  await reconfigure(seller, ({ market }) => Object.assign(market, { name: "Otter", url: seller.url, offers }));
  return { ...seller, tool };
}

/** A seller, and a buyer whose `researcher` may use the market server `web`. Nothing is granted or activated. */
export async function startMarket({ sellerStore = undefined, buyerStore = undefined } = {}) {
  const settings = {
    store: buyerStore,
    tools: { web: { market: true } },
    agents: { researcher: { budget: "USD 5", per_call: "USD 1", allow: ["/tools/*"] }, intern: { budget: "USD 5" } },
  };
  const folder = writeConfig(settings);
  const buyer = { settings, folder, project: await openTestProject(folder) };
  const seller = await startSeller(await buyer.project.market.buyerKey(), { store: sellerStore });
  await reconfigure(buyer, (it) => Object.assign(it, { market: { sources: [seller.url] } }));
  const researcher = await buyer.project.agent("researcher");
  return { buyer, seller, buy: (tool = "echo") => endOf(researcher.callTool(`/tools/web/${tool}`, { q: 1 })) };
}

export async function startTrading(options = {}) {
  const market = await startMarket(options);
  const [listing] = (await market.buyer.project.market.discover()).listings;
  const { capability } = await market.seller.project.market.grant("acme");
  const activation = await market.buyer.project.market.activate(listing.id, { capability });
  return { ...market, listing, capability, activation };
}

/** "ok", or the refusal's name. */
export function endOf(call) {
  return call.then(
    () => "ok",
    (error) => error.code ?? Promise.reject(error),
  );
}

export async function exportOf(project) {
  const lines = [];
  for await (const page of project.history.export()) lines.push(...page);
  return lines;
}

/** Has a kernel sign and log whatever advice the test likes, as a dishonest operator could. */
export async function signAdvice(project, event) {
  const decide = (context) => recordEvent(context, { summary: "made up", ...event }, undefined, "advisory_only");
  return JSON.parse((await project.ledger.commit({ name: "signAdvice", decide }, undefined)).json);
}

export const termsOf = (signed) => signed.metadata.ledger_event.listing;

export async function startSource(answer) {
  return (await httpServer((request, response) => answer(response, request))).url;
}
