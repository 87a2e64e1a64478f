import { deflateSync } from "node:zlib";
import { expect } from "vitest";
import { canonicalJson } from "../../../src/core/canonical-json.js";
import { hashJson } from "../../../src/core/hash.js";
import { SeedSigner } from "../../../src/core/signer.js";
import { signCapability } from "../../../src/grants/capability.js";
import { checkNarrowing } from "../../../src/grants/partners/chain.js";
import { decodeChain, decodeProof } from "../../../src/grants/partners/headers.js";
import { signerOf } from "../../../src/grants/partners/key-pair.js";
import { checkPossession } from "../../../src/grants/partners/proof.js";
import { checkHandedBack } from "../../../src/ledger/pools/closing.js";
import { readCatalogue } from "../../../src/market/catalogue.js";
import { ANCHOR_SCHEMA } from "../../../src/receipts/anchor-record.js";
import * as verify from "../../../src/receipts/index.js";
import { sealReceipt } from "../../../src/receipts/sealing.js";
import { AGREEMENT_SCHEMA } from "../../../src/work/documents.js";
import { signOffer, signSubmission, signVerdict, verifyWork } from "../../../src/work/parties.js";
import { auditLines, forge } from "../../evidence/support.js";
import { startSeller, termsOf } from "../../market/support.js";
import { callAs, capture, endOf, startPartnerGateway, subAgentOf } from "../../partners/support.js";
import { allocate, call, close, fundedNode, openNode, openPool } from "../../pools/fixtures.js";
import { newSqliteStore, signer, testLedger, USD } from "../../support/ledger.js";
import { fuzz, jsonIn, unlessRefused } from "../harness.js";

const REFUSED = ["Refusal", "UsageError"];
const plain = (value) => JSON.parse(JSON.stringify(value));

/** A signature covers a document's canonical form, and not its spacing or the order of its members. */
function expectUnchanged(value, sample) {
  expect(canonicalJson(value)).toBe(canonicalJson(sample));
  return true;
}

/** Some inputs cannot even be signed. */
function orUndefined(sign) {
  try {
    return sign();
  } catch {
    return undefined;
  }
}

async function someReceipts() {
  const ledger = await testLedger(await newSqliteStore(), {
    team: { limit: 2 * USD, per: "month" },
    kid: { limit: USD, parent: "team" },
  });
  await ledger.spend("kid", USD / 2);
  await ledger.ask("kid", USD);
  return ledger.receipts();
}

fuzz("a changed receipt", 100, async () => ({
  samples: await someReceipts(),
  async check(bytes, sample) {
    const receipt = (await unlessRefused(REFUSED, () => verify.parseStrictJson(bytes.toString()))) ?? jsonIn(bytes);
    const results = [verify.verifyReceipt, verify.checkAuthoritativeSpend].map((it) => it(receipt, signer.publicKey));
    return results.some(({ ok }) => ok) && expectUnchanged(receipt, sample);
  },
}));

// A signature proves who wrote a receipt, and nothing of its shape.
fuzz("a log that a dishonest kernel signed", 30, async () => ({
  samples: [await someReceipts()],
  async check(bytes) {
    const forged = orUndefined(() => forge(verify.parseStrictJson(bytes.toString())));
    if (!forged) return false;
    for (const receipt of forged[0].map(jsonIn)) {
      verify.checkAuthoritativeSpend(receipt, signer.publicKey, { minimumGuarantee: "single_node_atomic" });
      if (verify.verifyReceipt(receipt, signer.publicKey).ok) verify.describe(receipt);
    }
    return (await auditLines(...forged)).ok;
  },
}));

async function provenLog() {
  const project = await openPool();
  await project.topUp("team", "USD 1");
  await project.keys.rotate();
  const { id } = await project.topUp("team", "USD 1");
  return { key: project.publicKey, bundle: plain(await project.log.prove(id)) };
}

fuzz("checkpoints", 100, async () => {
  const { key, bundle } = await provenLog();
  const genuine = verify.parseCheckpoint(bundle.checkpoint);
  const check = (bytes) => {
    const checkpoint = verify.parseCheckpoint(bytes.toString());
    if (!checkpoint || !verify.isCheckpointSignedBy(checkpoint, key)) return false;
    return expectUnchanged(checkpoint.note.text, genuine.note.text);
  };
  return { samples: [bundle.checkpoint], check };
});

fuzz("proof bundles and anchor records", 50, async () => {
  const { key, bundle } = await provenLog();
  const { checkpoint, rotations } = bundle;
  const record = { schema: ANCHOR_SCHEMA, checkpoint, previous_size: 0, consistency: [], rotations };
  const claimOf = ({ receipt, index, path, checkpoint }) => [receipt, index, path, checkpoint.split("\n\n")[0]];
  const check = (bytes, sample) => {
    const value = jsonIn(bytes);
    if (sample === bundle)
      return verify.verifyProofBundle(value, key).ok && expectUnchanged(claimOf(value), claimOf(bundle));
    const { faults, latest } = verify.checkAnchorRecords([value, record], key);
    return expectUnchanged(latest.note.text, verify.parseCheckpoint(checkpoint).note.text) && faults.length === 0;
  };
  return { samples: [bundle, record], check };
});

fuzz("capabilities and proofs of possession", 75, async () => {
  const gateway = await startPartnerGateway({ terms: { guards: { max_size: "1 MiB" }, per_call: "USD 1" } });
  const { headers } = await capture(gateway, subAgentOf(gateway.acme));
  const chain = plain(decodeChain(new Headers(headers).get("chio-capability").split(".")[1]));
  const proof = decodeProof(new Headers(headers).get("chio-proof"));
  const check = (bytes, sample) =>
    unlessRefused(["Refusal"], () => {
      if (sample === proof) {
        const presented = decodeProof(bytes.toString("base64url"));
        checkPossession(presented, chain[1]);
        return expectUnchanged(presented, proof);
      }
      // The ledger knows the first token by its hash.
      const tokens = decodeChain(deflateSync(bytes).toString("base64url"));
      if (hashJson(tokens[0]) !== hashJson(chain[0])) return false;
      for (const [at, token] of tokens.slice(1).entries()) checkNarrowing(tokens[at], token);
      return expectUnchanged(tokens, chain.slice(0, tokens.length));
    });
  return { samples: [chain, proof], check };
});

fuzz("a token that a dishonest partner signed", 15, async () => {
  const gateway = await startPartnerGateway({ terms: { budget: "USD 1000000" }, simulator: { keepRequests: false } });
  const holder = subAgentOf(gateway.acme, { budget: "USD 1000", perCall: "USD 1", maxCalls: 1_000_000 });
  const [root, { signature: _signature, ...token }] = plain(holder.capability);
  token.scope.grants[0].constraints = [
    { type: "max_args_size", value: 9000 },
    { type: "model_glob", value: { any_of: ["f*t"], arguments: [] } },
  ];
  const partner = signerOf(gateway.acme.privateKey);
  let count = 0;
  const check = async (bytes) => {
    let answer;
    try {
      const body = { ...verify.parseStrictJson(bytes.toString()), id: `cap-${count++}` };
      answer = await callAs(gateway, { ...holder, capability: [root, signCapability(body, partner)] });
    } catch {
      // What cannot be signed or presented never reaches the gateway.
      return false;
    }
    const end = await endOf(answer);
    expect(answer.status).toBeLessThan(500);
    return end === "ok";
  };
  return { samples: [token], check };
});

fuzz("a listing that a dishonest seller signed", 30, async () => {
  const seller = await startSeller(signer.publicKey);
  const { listings } = await (await fetch(`${seller.url}/market/v1/listings`)).json();
  const [{ id: _id, signature: _signature, ...listing }] = listings;
  listing.kernel_key = signer.publicKey;
  termsOf(listing).hint.checkpoint = forge([])[1];
  const check = async (bytes) => {
    const signed = orUndefined(() => sealReceipt(verify.parseStrictJson(bytes.toString()), signer).json) ?? bytes;
    const catalogue = await readCatalogue(`{"listings": [${signed}]}`, seller.url, listing.timestamp);
    // The admin API and the ledger both take it as JSON.
    return plain(catalogue).listings.length === 1;
  };
  return { samples: [listing], check };
});

fuzz("allocations", 30, async () => {
  const pool = await openPool();
  const node = await openNode(pool);
  const { signed } = await allocate(pool, node, "USD 1");
  const check = (bytes) =>
    unlessRefused(
      REFUSED,
      async () => (await node.pools.load(jsonIn(bytes))) && expectUnchanged(jsonIn(bytes), signed),
    );
  return { samples: [signed], check };
});

fuzz("closing statements", 20, async () => {
  const { pool, node, id } = await fundedNode();
  await call(node, 0.25);
  const records = await close(node, id);
  const check = (bytes) => {
    const handedBack = [jsonIn(bytes)].flat();
    return unlessRefused(
      REFUSED,
      async () => (await checkHandedBack(pool.ledger, handedBack)) && expectUnchanged(handedBack, records),
    );
  };
  return { samples: [records], check };
});

fuzz("records of work", 50, () => {
  const [provider, evaluator] = ["01", "02"].map((byte) => new SeedSigner(byte.repeat(32)));
  const address = `0x${"22".repeat(20)}`;
  const terms = {
    schema: AGREEMENT_SCHEMA,
    id: "work-01234567-0123-7123-8123-0123456789ab",
    buyer: { agent: "fixer", key: signer.publicKey },
    provider: { name: "acme", key: provider.publicKey },
    evaluator: { name: "referee", key: evaluator.publicKey },
    input_hash: hashJson("task"),
    amount: { units: USD, currency: "USD/6" },
    escrow: { network: "eip155:1", contract: address, token: address, payer: address, payee: address, amount: "1" },
    submit_by: 1000,
    decide_by: 2000,
    refund_at: 5600,
  };
  const agreement = { ...signOffer(terms, "01".repeat(32)), buyer_signature: signer.sign(canonicalJson(terms)) };
  const submission = signSubmission(agreement, "work", "01".repeat(32));
  const verdict = signVerdict({ agreement, submission, output: "work" }, "accepted", "02".repeat(32));
  const check = (bytes) =>
    unlessRefused(REFUSED, () => {
      const proven = verifyWork(jsonIn(bytes), [signer.publicKey]);
      return expectUnchanged([proven.terms, proven.accepted ?? submission], [terms, submission]);
    });
  return { samples: [{ agreement, submissions: [{ submission, verdict }] }], check };
});
