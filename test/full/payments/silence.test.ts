import { expect, test } from "vitest";
import { refusalOf, sharedChain, x402World } from "../../payments/support.js";
import { openTestProject } from "../../support/gateway.js";

const chain = sharedChain();

test("a seller that never answers is given up on, and its hold is kept", async () => {
  const { buyer, url, money } = await x402World(chain, {
    paid: () => new Promise(() => {}),
    seller: { timeout: "5s" },
  });
  expect([(await refusalOf(buyer.buy(url))).message, await money()]).toEqual([
    expect.stringContaining("TIMEOUT"),
    { spent: "0.00", held: "0.25" },
  ]);
});

test("closing breaks off a purchase in flight, and its hold is kept", async () => {
  const paid = () => project.close({ drainMs: 0 }).then(() => new Response());
  const { project, buyer, url, folder, env } = await x402World(chain, { paid });
  expect((await refusalOf(buyer.buy(url))).code).toBe("outcome_unknown");
  await project.close();
  expect(await (await openTestProject(folder, env)).payments.check()).toMatchObject([
    { status: "pending", held: "0.25" },
  ]);
});
