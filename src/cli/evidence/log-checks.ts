/** What an outsider runs, with no project. */

import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../core/errors.js";
import { memberAt } from "../../core/json.js";
import { jsonOrUndefined } from "../../core/outside-json.js";
import { parsePublicKey } from "../../core/public-key.js";
import { printable } from "../../core/text.js";
import { isoTime } from "../../ledger/windows.js";
import { checkAnchorRecords } from "../../receipts/anchor-record.js";
import { type ChainAnchor, verifyProofBundle } from "../../receipts/proof-bundle.js";
import { shortIdOf } from "../../receipts/receipt.js";
import { print } from "../output.js";
import { readReceiptTexts } from "../receipt-file.js";

export async function verifyBundle(file: string, { key, rpc }: { key: string; rpc?: string }): Promise<void> {
  const trusted = parsePublicKey(key, "--key");
  const documents = await documentsIn(file);
  const [first, another] = documents;
  const unreadable = documents.find(({ value }) => value === undefined);
  if (unreadable) return fail(`NotAProofBundle: ${unreadable.place} is not valid JSON`);
  if (!first) return fail(`NotAProofBundle: ${file} is empty`);
  if (another) throw new UsageError(`${file} holds more than one document. Give one proof bundle.`);
  const check = verifyProofBundle(first.value, trusted);
  if (!check.ok) {
    const isDisplay = check.reason === "AttestationIsNotProof";
    return fail(
      `${check.reason}${isDisplay ? ": an attestation only displays a checkpoint. Ask for: chio log prove ID" : ""}`,
    );
  }
  const { receipt, checkpoint, anchor } = check;
  await print(printable(`${shortIdOf(receipt)} is among the ${checkpoint.size} receipts of ${checkpoint.origin}.`));
  if (rpc === undefined) return anchor && print("Its anchor was not checked. Give --rpc to ask the chain.");
  if (!anchor) return fail("AnchorMissing: the bundle cites no transaction. Ask for: chio log prove ID --anchored");
  await verifyAnchor(anchor, String(memberAt(first.value, "checkpoint")), rpc);
}

async function verifyAnchor(anchor: ChainAnchor, note: string, rpc: string): Promise<void> {
  const { connectNetwork, onChain } = await import("../../payments/evm.js");
  const name = "of the anchor";
  const network = await connectNetwork(name, { chain_id: anchor.chain_id, rpc, finality: "latest" });
  const { findOnChain } = await import("../../evidence/anchors/chain.js");
  const seen = await onChain(name, () => findOnChain(network, anchor, note));
  if (!seen) return fail(`AnchorNotOnChain: ${anchor.transaction} does not hold this checkpoint`);
  await print(
    `Chain ${anchor.chain_id} has the checkpoint in block ${seen.block}, at ${isoTime(seen.time * 1000)}, from ${seen.from}.`,
  );
}

/** Standard output gets the newest checkpoint alone, ready for `chio audit`. */
export async function checkAnchors(paths: string[], { key }: { key: string }): Promise<void> {
  const trusted = parsePublicKey(key, "--key");
  const records: Document[] = [];
  for (const file of paths.flatMap(filesAt)) records.push(...(await documentsIn(file)));
  const { faults, latest } = checkAnchorRecords(
    records.map(({ value }) => value),
    trusted,
  );
  for (const { index, reason, detail } of faults) await fail(`${records[index]?.place}: ${reason}: ${detail}`);
  if (records.length === 0) await fail("There is no anchor record there.");
  if (faults.length > 0 || !latest) return;
  const notes = records.map(({ value }) => String(memberAt(value, "checkpoint")));
  await print(String(notes.find((note) => note.startsWith(latest.note.text))).trimEnd());
  console.error(
    printable(`${records.length} records agree: ${latest.origin} has only grown, to ${latest.size} receipts.`),
  );
}

function filesAt(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  return readdirSync(path)
    .filter((name) => /^[^.].*\.jsonl?$/i.test(name))
    .sort()
    .map((name) => join(path, name));
}

interface Document {
  place: string;
  value: unknown;
}

async function documentsIn(file: string): Promise<Document[]> {
  const documents: Document[] = [];
  for await (const { line, text } of readReceiptTexts(file))
    documents.push({ place: `${file}:${line}`, value: jsonOrUndefined(text) });
  return documents;
}

function fail(message: string): Promise<void> {
  process.exitCode = 1;
  return print(printable(message));
}
