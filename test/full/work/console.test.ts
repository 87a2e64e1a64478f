import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../../src/server/server.js";
import { BAD, GOOD, sharedChain, workProject } from "../../work/support.js";
import { openConsole } from "../console-support.js";

const chain = sharedChain();

test("the console lists agreements, and shows one with its verdicts", async () => {
  const { project, agree, submit } = await workProject(chain);
  const { url, close } = await startServer(project, { host: "127.0.0.1", port: 0 });
  onTestFinished(close);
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
