/** The published vectors. Each invalid one is a good one with one named change, and states its own expected reason. */

import { canonicalJson } from "../../dist/core/canonical-json.js";
import { hashJson } from "../../dist/core/hash.js";
import { SeedSigner } from "../../dist/core/signer.js";
import { BOUNDARIES } from "../../dist/receipts/boundary.js";
import { originOf, signCheckpoint } from "../../dist/receipts/checkpoint.js";
import { leafHash, nodeHash } from "../../dist/receipts/merkle.js";
import { signNonce } from "../../dist/receipts/nonce.js";
import { BUNDLE_SCHEMA, PROJECTION_SCHEMA } from "../../dist/receipts/proof-bundle.js";
import { sealReceipt } from "../../dist/receipts/sealing.js";

const kernel = new SeedSigner("01".repeat(32));
const stranger = new SeedSigner("02".repeat(32));
const TIME = 1_798_761_600;
const parameters = { query: "rates" };
const call = { capability_id: "cap-1", tool_server: "search", tool_name: "query" };
const nonceTerms = {
  nonce_id: "en-1",
  issued_at: TIME,
  reserved_hold_id: "hold-1",
  bound_to: {
    ...call,
    subject_id: `did:chio:${stranger.publicKey}`,
    request_id: "req-1",
    parameter_hash: hashJson(parameters),
  },
};

const GOOD = {
  ...BOUNDARIES.prevent.marks,
  ...call,
  decision: { verdict: "allow" },
  timestamp: TIME + 1,
  action: { parameters, parameter_hash: hashJson(parameters) },
  tool_origin: "caller_executed",
  redaction_mode: "none",
  content_hash: hashJson(null),
  policy_hash: hashJson({}),
  kernel_key: kernel.publicKey,
  metadata: {
    receipt_context: { request_id: "req-1" },
    financial: {
      grant_index: 0,
      cost_charged: 300_000,
      currency: "USD/6",
      budget_remaining: 1_700_000,
      budget_total: 2_000_000,
      delegation_depth: 0,
      root_budget_holder: "fixer",
      settlement_status: "not_applicable",
    },
    budget_authority: {
      guarantee_level: "single_node_atomic",
      authority_profile: "authoritative_hold_event",
      metering_profile: "max_cost_preauthorize_then_reconcile_actual",
      hold_id: "hold-1",
      execution_nonce_id: "en-1",
      mediated_spend: { profile: "chio.mediated_spend.v1" },
      authorize: { event_id: "hold-1:authorize", exposure_units: 800_000, committed_cost_units_after: 800_000 },
      terminal: {
        disposition: "reconciled",
        event_id: "hold-1:reconciled",
        exposure_units: 800_000,
        realized_spend_units: 300_000,
        committed_cost_units_after: 300_000,
      },
    },
    execution_nonce: signNonce(nonceTerms, kernel),
  },
};

/** The good receipt with members set or removed, by path, and then properly signed. */
function signed(changes = {}, signer = kernel) {
  const body = structuredClone(GOOD);
  for (const [path, value] of Object.entries(changes)) {
    const steps = path.split(".");
    steps.slice(0, -1).reduce((parent, step) => parent[step], body)[steps.at(-1)] = value;
  }
  return sealReceipt(body, signer).json;
}

const edited = (changes) => canonicalJson({ ...JSON.parse(signed()), ...changes });
const HOLD = "metadata.budget_authority";
const NONCE = "metadata.execution_nonce";
const CHARGE = "metadata.financial.cost_charged";
const ofClass = (name) => signed({ ...BOUNDARIES[name].marks, decision: undefined });
const amounts = (exposure, charge) => ({
  [`${HOLD}.authorize.exposure_units`]: exposure,
  [`${HOLD}.terminal.exposure_units`]: exposure,
  [`${HOLD}.terminal.realized_spend_units`]: charge,
  [CHARGE]: charge,
});

const SPEND = {
  spend: {
    "a reconciled call": signed(),
    "indented, with its members in another order": JSON.stringify(
      Object.fromEntries(Object.entries(JSON.parse(signed())).reverse()),
      null,
      2,
    ),
    "the algorithm named": edited({ algorithm: "ed25519" }),
    "redacted arguments": signed({ redaction_mode: "redacted", "action.parameters": {} }),
    "a charge of the whole hold": signed(amounts(800_000, 800_000)),
    "a hold reconciled at no cost": signed(amounts(800_000, 0)),
    "unknown metadata with text beyond ASCII": signed({ "metadata.note": "café € 😀" }),
    "64-bit amounts": signed(amounts(2n ** 63n + 1n, 2n ** 63n + 1n)),
  },
  ReceiptSignatureInvalid: {
    "not a receipt": "{}",
    "a charge edited after signing": signed().replaceAll("300000", "100000"),
    "another id": edited({ id: "0".repeat(64) }),
    "no signature": edited({ signature: undefined }),
    "a stranger's signature under the admitted key": signed({}, stranger),
    "another algorithm": edited({ algorithm: "p256" }),
    "a repeated member": signed().replace("{", '{"tool_name":"other",'),
    "an advisory receipt relabelled after signing": canonicalJson({
      ...JSON.parse(ofClass("advisory_only")),
      ...BOUNDARIES.prevent.marks,
      observation_outcome: undefined,
      decision: GOOD.decision,
    }),
  },
  SignerNotAdmitted: {
    "a stranger's kernel": signed(
      { kernel_key: stranger.publicKey, [NONCE]: signNonce(nonceTerms, stranger) },
      stranger,
    ),
  },
  NotMediatedDecision: {
    "an advisory receipt that states a charge": ofClass("advisory_only"),
    "an observed receipt that states a charge": ofClass("detect_only"),
    "a known gap that states a charge": ofClass("cannot_see"),
    "an advisory kind labelled mediated": signed({ receipt_kind: "advisory_evaluation" }),
  },
  NotPreventBoundary: {
    "a decision of the detect-only class": signed({ boundary_class: "detect_only" }),
    "a decision of the advisory class": signed({ boundary_class: "advisory_only" }),
  },
  ObservationOutcomePresent: { "a decision with an observation": signed({ observation_outcome: "observed" }) },
  NotMediatedTrustLevel: { "advisory trust": signed({ trust_level: "advisory" }) },
  NotAllowDecision: {
    "a denial": signed({ decision: { verdict: "deny", guard: "budget", reason: "exhausted" } }),
    "a cancelled call": signed({ decision: { verdict: "cancelled", reason: "not sent" } }),
    "an incomplete call": signed({ decision: { verdict: "incomplete", reason: "lost" } }),
  },
  MissingBudgetAuthority: {
    "merely labelled: a mediated allow with a charge and no hold": signed({ [HOLD]: undefined, [NONCE]: undefined }),
    "no metadata": signed({ metadata: undefined }),
  },
  MissingOrWrongMediatedSpendProfile: {
    "no profile": signed({ [`${HOLD}.mediated_spend`]: undefined }),
    "another profile": signed({ [`${HOLD}.mediated_spend.profile`]: "chio.mediated_spend.v2" }),
  },
  HoldNotReconciled: {
    "an open hold": signed({ [`${HOLD}.terminal`]: undefined }),
    "a reversed hold": signed({ [`${HOLD}.terminal.disposition`]: "reversed" }),
  },
  ExposureNotCommitted: { "a hold of nothing": signed(amounts(0, 0)) },
  NonceLinkMissing: {
    "no nonce id": signed({ [`${HOLD}.execution_nonce_id`]: undefined }),
    "no nonce": signed({ [NONCE]: undefined }),
  },
  NonceLinkMismatch: { "another nonce id": signed({ [`${HOLD}.execution_nonce_id`]: "en-2" }) },
  ReservedHoldMismatch: { "a nonce for another hold": signed({ [`${HOLD}.hold_id`]: "hold-2" }) },
  NonceBindingMismatch: Object.fromEntries(
    ["capability_id", "tool_server", "tool_name", "parameter_hash", "request_id"].map((field) => [
      `a nonce for another ${field}`,
      signed({ [NONCE]: signNonce({ ...nonceTerms, bound_to: { ...nonceTerms.bound_to, [field]: "other" } }, kernel) }),
    ]),
  ),
  NonceSignatureInvalid: {
    "a stranger's nonce": signed({ [NONCE]: signNonce(nonceTerms, stranger) }),
    "a nonce edited after signing": signed({ [`${NONCE}.expires_at`]: TIME + 3600 }),
  },
  ChargeInconsistent: {
    "a charge above the hold": signed(amounts(800_000, 800_001)),
    "two different charges": signed({ [CHARGE]: 1 }),
    "64-bit charges that differ by one": signed({ ...amounts(2n ** 63n, 2n ** 63n), [CHARGE]: 2n ** 63n + 1n }),
  },
};

const atLevel = (level) => signed({ [`${HOLD}.guarantee_level`]: level });
const FLOORS = [
  ["spend", "a level at the floor", signed(), "single_node_atomic"],
  ["spend", "a level above the floor", atLevel("ha_linearizable"), "partition_escrowed"],
  ["UnknownGuaranteeFloor", "a floor that is no level", signed(), "strongest"],
  ["UnknownGuaranteeLevel", "a made-up level", atLevel("strongest"), "single_node_atomic"],
  ["GuaranteeLevelBelowFloor", "an advisory level", atLevel("advisory_posthoc"), "single_node_atomic"],
  ["GuaranteeLevelBelowFloor", "a level below the floor", atLevel("partition_escrowed"), "ha_linearizable"],
];

export function spendVectors() {
  const plain = Object.entries(SPEND).flatMap(([verdict, cases]) =>
    Object.entries(cases).map((it) => [verdict, ...it]),
  );
  return [...plain, ...FLOORS].map(([verdict, name, receipt, minimum_guarantee]) => {
    const is_spend = verdict === "spend";
    return {
      name,
      is_spend,
      reason: is_spend ? undefined : verdict,
      key: kernel.publicKey,
      minimum_guarantee,
      receipt,
    };
  });
}

export function bundleVectors() {
  const receipts = [0, 1, 2, 3].map((second) => signed({ timestamp: TIME + second }));
  const [first, second, third] = receipts.map(leafHash);
  const origin = originOf("ledger-example");
  const tree = { size: 3, root: nodeHash(nodeHash(first, second), third) };
  const path = [first, third].map((hash) => hash.toString("base64"));
  const checkpoint = signCheckpoint(origin, tree, kernel);
  const good = { schema: BUNDLE_SCHEMA, receipt: JSON.parse(receipts[1]), index: 1, path, checkpoint, rotations: [] };
  const address = `0x${"11".repeat(20)}`;
  const attestation = {
    schema: PROJECTION_SCHEMA,
    service: "eas",
    chain_id: 1,
    contract: address,
    attestation_id: `0x${"22".repeat(32)}`,
    attester: address,
    origin,
    size: 3,
    root: tree.root.toString("base64"),
  };
  const cases = [
    ["the second of three receipts", undefined, good],
    ["an attestation", "AttestationIsNotProof", attestation],
    ["an attestation as the anchor", "AttestationIsNotProof", { ...good, anchor: attestation }],
    ["another schema", "NotAProofBundle", { ...good, schema: "other" }],
    [
      "a stranger's checkpoint",
      "CheckpointSignatureInvalid",
      { ...good, checkpoint: signCheckpoint(origin, tree, stranger) },
    ],
    [
      "a size edited after signing",
      "CheckpointSignatureInvalid",
      { ...good, checkpoint: checkpoint.replace("\n3\n", "\n4\n") },
    ],
    [
      "a receipt edited after signing",
      "ReceiptSignatureInvalid",
      { ...good, receipt: { ...good.receipt, tool_name: "other" } },
    ],
    ["a genuine receipt that is not in the log", "NotIncluded", { ...good, receipt: JSON.parse(receipts[3]) }],
    ["another index", "NotIncluded", { ...good, index: 0 }],
    ["a path in another order", "NotIncluded", { ...good, path: path.toReversed() }],
    ["a path cut short", "NotIncluded", { ...good, path: path.slice(0, 1) }],
    ["no path", "NotIncluded", { ...good, path: undefined }],
  ];
  return cases.map(([name, reason, bundle]) => ({ name, is_valid: !reason, reason, key: kernel.publicKey, bundle }));
}
