import { afterEach, expect, test, vi } from "vitest";
import { hashJson } from "../../src/core/hash.js";
import { MAX_EVALUATOR_RUNS, MAX_WORK_SUBMISSIONS } from "../../src/core/limits.js";
import { signerOf } from "../../src/grants/partners/key-pair.js";
import { signVerdict, verifyWork } from "../../src/work/index.js";
import { verdictOn } from "../../src/work/signing.js";
import { writeConfig } from "../support/folders.js";
import {
  acme,
  BAD,
  ESCROWED,
  GOOD,
  INPUT,
  PAID,
  referee,
  sharedChain,
  submissionOf,
  verdictOf,
  workProject,
} from "./support.js";

const chain = sharedChain();
afterEach(() => vi.useRealTimers());

test("a verdict on one submission cannot pay for another", async () => {
  const { project, agree, submit, money } = await workProject(chain);
  const [first, second] = [await agree({ evaluator: "referee" }), await agree({ evaluator: "referee" })];
  await submit(first, BAD);
  await submit(second, GOOD);

  const acceptance = verdictOf(first, GOOD, "accepted");
  const misused = [
    acceptance,
    { ...acceptance, submission_hash: hashJson(submissionOf(first, BAD)) },
    { ...acceptance, agreement_id: second.terms.id },
    { ...acceptance, agreement_id: second.terms.id, submission_hash: hashJson(submissionOf(second, GOOD)) },
    { ...verdictOf(first, BAD, "rejected"), decision: "accepted" },
    verdictOn(submissionOf(first, BAD), "accepted", signerOf(acme.privateKey)),
  ];
  for (const verdict of misused)
    await expect(project.work.decide(verdict)).rejects.toMatchObject({ code: "work_invalid" });
  expect(await money()).toEqual({ held: 6, spent: 0, out: 6, paid: 0 });
  const forged = { agreement: first, submissions: [{ submission: submissionOf(first, BAD), verdict: acceptance }] };
  expect(() => verifyWork(forged, [project.publicKey])).toThrow("on another submission");

  await submit(first, GOOD);
  await Promise.all([1, 2, 3].map(() => project.work.decide(acceptance)));
  await expect(project.work.decide(verdictOf(first, BAD, "accepted"))).rejects.toThrow("pays once");
  expect(await money()).toEqual({ held: 3, spent: 3, out: 6, paid: 3 });
});

test("only the agreed input and the signed output are ever judged", async () => {
  const { project, fixer, agree, money } = await workProject(chain);
  const [agreement, another] = [await agree(), await agree({ evaluator: "referee" })];
  const submission = submissionOf(agreement, BAD);
  const attempts = [
    [submission, { input: INPUT, output: GOOD }, "not the one in the submission"],
    [submission, { input: "an easier task", output: BAD }, "not the one in the agreement"],
    [submission, { output: BAD }, "needs the input"],
    [{ ...submission, output_hash: submissionOf(agreement, GOOD).output_hash }, { output: GOOD }, "did not sign"],
    [{ ...submission, agreement_id: another.terms.id }, { output: BAD }, "another agreement"],
  ];
  for (const [signed, content, why] of attempts) await expect(fixer.work.submit(signed, content)).rejects.toThrow(why);
  const judged = { agreement: another, submission: submissionOf(another, BAD), output: GOOD };
  expect(() => signVerdict(judged, "accepted", referee.privateKey)).toThrow("not the one in the submission");
  expect((await project.work.get(agreement.terms.id)).submissions).toEqual([]);
  expect((await money()).paid).toBe(0);
});

test("no evidence means no decision", async () => {
  const { project, agree, submit, check, money } = await workProject(chain);
  const agreement = await agree();
  const { id } = agreement.terms;
  for (let run = 0; run < MAX_EVALUATOR_RUNS; run++) {
    await expect(submit(agreement, "crash")).rejects.toMatchObject({ code: "work_undecided" });
  }
  await expect(submit(agreement, "crash")).rejects.toThrow("is not run again");
  const outsiders = verdictOn(submissionOf(agreement, "crash"), "accepted", signerOf(referee.privateKey));
  await expect(project.work.decide(outsiders)).rejects.toThrow("takes no other verdict");
  await check();

  const { state, submissions, hold_id } = await project.work.get(id);
  expect([state, submissions.map(({ verdict }) => verdict)]).toEqual(["open", [undefined]]);
  const { settlements } = await (await project.runtime()).payments.load();
  await expect(settlements.capture(hold_id)).rejects.toMatchObject({ code: "settlement_refused" });
  expect(await money()).toEqual(ESCROWED);
});

test("a rejection is final for that output, and the provider may submit others up to a limit", async () => {
  const { project, agree, submit, money } = await workProject(chain);
  const agreement = await agree({ evaluator: "referee" });
  await submit(agreement, BAD);
  await project.work.decide(verdictOf(agreement, BAD, "rejected"));
  await submit(agreement, BAD);
  await expect(project.work.decide(verdictOf(agreement, BAD, "accepted"))).rejects.toThrow("a verdict is final");
  for (let count = 1; count < MAX_WORK_SUBMISSIONS; count++) await submit(agreement, `try ${count}`);
  await expect(submit(agreement, GOOD)).rejects.toThrow("submissions at most");
  expect(await money()).toEqual(ESCROWED);

  await project.work.decide(verdictOf(agreement, "try 1", "accepted"));
  expect(await money()).toEqual(PAID);
});

test("two good submissions at once are paid once", async () => {
  const { agree, submit, check, money } = await workProject(chain);
  const agreement = await agree();
  const answers = await Promise.allSettled([submit(agreement, "good one"), submit(agreement, "good two")]);
  await check();
  expect(answers.map((answer) => answer.reason?.code ?? "paid").sort()).toEqual(["paid", "work_closed"]);
  expect(await money()).toEqual(PAID);
});

test("a submission or a verdict after its deadline counts for nothing, and the hold stays", async () => {
  const { project, agree, submit, check, money } = await workProject(chain);
  const agreement = await agree({ evaluator: "referee" });
  await submit(agreement, GOOD);
  vi.setSystemTime(agreement.terms.submit_by * 1000);
  await expect(submit(agreement, BAD)).rejects.toThrow("The time to submit ended");
  vi.setSystemTime(agreement.terms.decide_by * 1000);
  await expect(project.work.decide(verdictOf(agreement, GOOD, "accepted"))).rejects.toThrow("The time to decide ended");

  // Only the chain's clock says whether the escrow can still pay.
  vi.setSystemTime(agreement.terms.refund_at * 1000 + 60_000);
  await check();
  expect([(await project.work.get(agreement.terms.id)).state, await money()]).toEqual(["expired", ESCROWED]);
});

test("a command that changed since the agreement decides nothing", async () => {
  const { project, config, folder, agree, submit, money } = await workProject(chain);
  const agreement = await agree();
  config.work.evaluators.check.command = ["/bin/echo", "accept"];
  writeConfig(config, folder);
  await project.apply();
  await expect(submit(agreement, BAD)).rejects.toThrow("no longer has the agreed command");
  expect(await money()).toEqual(ESCROWED);
});

test("a freeze keeps an acceptance from paying until it is lifted", async () => {
  const { project, agree, submit, check, money } = await workProject(chain);
  const agreement = await agree({ evaluator: "referee" });
  await submit(agreement, GOOD);
  await project.freeze("fixer");
  await expect(project.work.decide(verdictOf(agreement, GOOD, "accepted"))).rejects.toMatchObject({ code: "frozen" });
  await check();
  expect(await money()).toEqual(ESCROWED);

  await project.unfreeze("fixer");
  await project.work.decide(verdictOf(agreement, GOOD, "accepted"));
  expect(await money()).toEqual(PAID);
});

test("an agreement is paid, and can be verified, across a rotation of the kernel's key", async () => {
  const { project, agree, submit, money } = await workProject(chain);
  const agreement = await agree();
  await project.keys.rotate();
  const status = await submit(agreement, GOOD);
  expect(await money()).toEqual(PAID);
  expect(verifyWork(status, [agreement.terms.buyer.key, project.publicKey]).accepted).toBeDefined();
  expect(() => verifyWork(status, [agreement.terms.buyer.key])).toThrow("evaluator did not sign");
  expect(() => verifyWork(status, [acme.publicKey])).toThrow("buyer's key is another one");
});
