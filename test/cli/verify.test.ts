import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readCheckpoint } from "../../src/cli/evidence/audit.js";
import { readReceiptTexts } from "../../src/cli/receipt-file.js";
import { forge } from "../evidence/support.js";
import { chio, spawnChio } from "../support/cli.js";
import { temporaryFolder } from "../support/folders.js";
import { chat, startTestGateway } from "../support/gateway.js";
import { signer } from "../support/ledger.js";

const ITEMS = [{ id: 'a"}{', nested: { list: [1, {}] } }, { id: "é\\" }];
const LINES = ITEMS.map((item) => JSON.stringify(item));

async function textsIn(content) {
  const path = join(temporaryFolder(), "receipts");
  writeFileSync(path, content);
  const texts = [];
  for await (const { text } of readReceiptTexts(path)) texts.push(text);
  return texts;
}

test.each([
  ["one a line", LINES.join("\n")],
  ["one a line, from Windows", `\ufeff${LINES.join("\r\n\r\n")}\r\n`],
  ["an array", JSON.stringify(ITEMS)],
  ["an indented array", JSON.stringify(ITEMS, null, "\t")],
  ["indented, one after another", ITEMS.map((item) => JSON.stringify(item, null, 2)).join("\n")],
  ["across the edge of a read", " ".repeat(2 ** 20 - 5) + LINES.join("\n")],
])("receipts are found in a file: %s", async (_, content) => {
  expect((await textsIn(content)).map((text) => JSON.parse(text))).toEqual(ITEMS);
});

test.each(['{"id":1', '{"id":"cut'])("the damaged line %s does not hide the receipts after it", async (damaged) => {
  expect(await textsIn([damaged, ...LINES].join("\n"))).toEqual([damaged, ...LINES]);
});

test("a checkpoint's file may have any line ends, and is read in linear time", async () => {
  const [path, [, note]] = [join(temporaryFolder(), "checkpoint"), forge([])];
  writeFileSync(path, note.replaceAll("\n", " \r"));
  expect(await readCheckpoint(path)).toBe(note);
  writeFileSync(path, `a${" ".repeat(1_000_000)}b`);
  await expect(readCheckpoint(path)).rejects.toThrow("is not a checkpoint");
});

test("verify needs no project, and names the line and the reason of each failure", async () => {
  const gateway = await startTestGateway();
  await (await chat(gateway)).text();
  const [served, event] = (await gateway.project.history.receipts()).map((receipt) => JSON.stringify(receipt));
  const verify = (input, ...flags) =>
    chio(temporaryFolder(), ["receipt", "verify", "-", "--key", gateway.project.publicKey, ...flags], { input });

  expect(await verify(`${served}\n${event}`)).toMatchObject({ code: 0, stdout: "2 of 2 verified\n" });
  expect(await verify(`${served}\n${event}`, "--spend")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^line 2: NotMediatedDecision.*\n1 of 2 authoritative spend\n$/),
  });
  expect((await verify(served.replace("fixer", "other"))).code).toBe(1);
  expect((await verify("")).code).toBe(1);
});

test("a failed check still exits with 1 when the reader of its output has left", async () => {
  const args = ["receipt", "verify", "-", "--key", "ab".repeat(32)];
  const { child, exited } = spawnChio(temporaryFolder(), args, { input: "{}\n".repeat(10_000) });
  child.stdout.destroy();
  expect((await exited).code).toBe(1);
});

test.each([
  ["```json\n{}\n```\n", "log verify saved", "NotAProofBundle: saved:1 is not valid JSON"],
  ["", "log verify saved", "NotAProofBundle: saved is empty"],
  ["\r\n", "receipt verify - --keys saved", "saved holds no key"],
])("the file %j is refused with its cause by chio %s", async (content, command, cause) => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "saved"), content);
  const key = command.startsWith("log") ? ["--key", signer.publicKey] : [];
  const { code, stdout, stderr } = await chio(folder, [...command.split(" "), ...key]);
  expect([code > 0, stdout + stderr]).toEqual([true, expect.stringContaining(cause)]);
});
