import { actionOf, type SentRequest } from "../grants/partners/action.js";
import { decodeChain, decodeProof, splitChainHeader } from "../grants/partners/headers.js";
import { checkBinding } from "../grants/partners/proof.js";
import type { Ledger } from "../ledger/ledger.js";
import type { Caller } from "../ledger/rules/admission.js";
import { admitPartner, adoptToken, checkCredentials, partnerOf } from "../ledger/rules/partners.js";

/** Says who is calling, once the whole request has arrived. It uses the proof up. */
export type ProvenCaller = (request: SentRequest) => Promise<Caller>;

/** Checks a capability and its proof from a request's headers alone. Until the request matches, nothing is written. */
export async function checkPartner(
  ledger: Ledger,
  headers: { capability: unknown; proof: unknown },
): Promise<ProvenCaller> {
  const proof = decodeProof(headers.proof);
  const { rootHash, packed } = splitChainHeader(headers.capability);
  const read = ledger.reader();
  await read((view) => partnerOf(view, rootHash));
  const credentials = { proof, chain: decodeChain(packed) };
  await read((view) => checkCredentials(view, credentials));
  return async (request) => {
    checkBinding(proof, actionOf(request));
    let caller = await ledger.commit(admitPartner, credentials);
    while (!caller) caller = await ledger.commit(adoptToken, credentials.chain);
    return caller;
  };
}
