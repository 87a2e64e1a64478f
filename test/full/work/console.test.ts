import { expect, test } from "vitest";
import { serverOf } from "../../support/gateway.js";
import { BAD, GOOD, sharedChain, workProject } from "../../work/support.js";
import { openConsole } from "../console-support.js";

const chain = sharedChain();

test("the console lists agreements, and shows one with its verdicts", async () => {
  const { project, agree, submit } = await workProject(chain);
  const { url } = await serverOf(project);
  const agreement = await agree();
  for (const output of [BAD, GOOD]) await submit(agreement, output);
  await agree({ evaluator: "referee" });

  const page = await openConsole({ url, token: await project.controlToken() }, "#/work");
  expect(await page.locator("main .badge").allTextContents()).toEqual(["open", "paid"]);
  await page.getByRole("link", { name: "acme" }).last().click();
  const submissions = page.getByRole("region", { name: "Submissions" });
  await submissions.waitFor();
  expect(await submissions.locator(".badge").allTextContents()).toEqual(["rejected", "accepted"]);
});
