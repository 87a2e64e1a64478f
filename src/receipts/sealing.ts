import { canonicalJson } from "../core/canonical-json.js";
import { sha256Hex } from "../core/hash.js";
import { isObject } from "../core/json.js";
import { type Signer, verifySignature } from "../core/signature.js";
import type { Receipt, ReceiptBody } from "./receipt.js";

export interface SealedReceipt {
  id: string;
  /** The signed receipt as one line of JSON. */
  json: string;
}

/** Canonicalises the body once; the id, the signed message and the stored text all reuse that string. */
export function sealReceipt(body: ReceiptBody, signer: Signer): SealedReceipt {
  const canonicalBody = canonicalJson(body);
  const id = sha256Hex(canonicalBody);
  const signature = signer.sign(signedMessage(id, canonicalBody));
  return { id, json: `{"id":"${id}",${canonicalBody.slice(1, -1)},"signature":"${signature}"}` };
}

/** Whether the id recomputes and `kernel_key` signed it. Never throws. */
export function hasValidSeal(receipt: unknown): receipt is Receipt {
  try {
    if (!isObject(receipt)) return false;
    const { id, signature, algorithm = "ed25519", ...body } = receipt;
    const canonicalBody = canonicalJson(body);
    if (algorithm !== "ed25519" || id !== sha256Hex(canonicalBody)) return false;
    return verifySignature(signedMessage(id, canonicalBody), signature, body.kernel_key);
  } catch {
    return false;
  }
}

function signedMessage(id: string, canonicalBody: string): string {
  return `{"body":${canonicalBody},"id":"${id}"}`;
}
