// What the purchase examples share: a throw-away project, and the printing of a purchase and a refusal.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openProject, Refusal } from "chio-spend";
import { stringify } from "yaml";

export async function withProject(config, env, story) {
  const folder = mkdtempSync(join(tmpdir(), "chio-example-"));
  writeFileSync(join(folder, "chio.yaml"), stringify(config));
  console.log(`chio.yaml:\n\n${stringify(config)}`);
  const project = await openProject(folder, { env });
  try {
    await story(project);
  } finally {
    await project.close();
    rmSync(folder, { recursive: true });
  }
}

export async function showSettled(project, { receipt, payment }) {
  console.log(`\n${receipt.describe()}\n`);
  const { verified, tool_call_decision } = await project.payments.verify(payment.id);
  if (!verified) throw new Error("The payment did not settle.");
  console.log(
    `The verifier confirms it. Its tool-call decision is ${tool_call_decision.verdict}: ${tool_call_decision.reason}.\n`,
  );
}

export async function showRefusal(project, purchase) {
  const refusal = await purchase.catch((error) => error);
  if (!(refusal instanceof Refusal) || refusal.code !== "budget")
    throw new Error("The budget did not refuse it.", { cause: refusal });
  console.log(`Refused: ${refusal.message}\n\n${(await project.history.receipt(refusal.data.receiptId)).describe()}\n`);
}
