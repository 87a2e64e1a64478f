import type { ComponentChildren } from "preact";
import type { ReceiptChecks } from "../../src/server/admin/receipt-view.js";
import type { ReceiptDetail } from "../../src/server/admin/routes/receipts.js";
import { Badge, Card, Icon } from "../kit.js";

type Check = ReceiptChecks["integrity" | "spend"][number];

/** What is true of a receipt that passes each check. */
const CLAIMS: Partial<Record<Check["name"], string>> = {
  ReceiptSignatureInvalid: "The signature verifies",
  SignerNotAdmitted: "The signer is this gateway's kernel",
  ParameterHashMismatch: "The parameters, unless redacted, match their hash",
  ClassInconsistent: "It claims no more than its class allows",
  NotMediatedDecision: "The kernel decided the call",
  NotPreventBoundary: "It decided before the effect",
  ObservationOutcomePresent: "It is no mere observation",
  NotMediatedTrustLevel: "Its trust level is mediated",
  NotAllowDecision: "The verdict is allow",
  MissingBudgetAuthority: "It names a hold",
  MissingOrWrongMediatedSpendProfile: "It has the mediated spend profile",
  HoldNotReconciled: "The hold was reconciled",
  ExposureNotCommitted: "The hold was above zero",
  NonceLinkMissing: "It carries an execution nonce",
  NonceLinkMismatch: "The hold names that nonce",
  ReservedHoldMismatch: "The nonce names that hold",
  NonceBindingMismatch: "The nonce is bound to this call",
  NonceSignatureInvalid: "The kernel signed the nonce",
  ChargeInconsistent: "The charge is within the hold",
};

const MARKS = { passed: "check", failed: "cross", not_reached: "dash" } as const;

export function Checks({ detail: { checks, receipt, outcome } }: { detail: ReceiptDetail }) {
  const isGenuine = checks.integrity.every(({ result }) => result === "passed");
  const isSpend = checks.spend.every(({ result }) => result === "passed");
  const spendOnly = checks.spend.filter(({ name }) => !checks.integrity.some((check) => check.name === name));
  return (
    <>
      {receipt.decision && (
        <Card title="Guards">
          {receipt.evidence?.length ? (
            <ul class="checks">
              {receipt.evidence.map(({ guard_name, verdict, details }, index) => (
                <Line key={index} result={verdict ? "passed" : "failed"}>
                  {guard_name}
                  <small>{details}</small>
                </Line>
              ))}
            </ul>
          ) : (
            <p class="muted">No guard ran on this call.</p>
          )}
        </Card>
      )}
      <Card title="Is it genuine?" aside={<Badge tone={isGenuine ? "good" : "bad"}>{isGenuine ? "Yes" : "No"}</Badge>}>
        <List checks={checks.integrity} />
      </Card>
      <Card
        title="Does it prove spend?"
        aside={<Badge tone={isSpend ? "good" : "plain"}>{isSpend ? "Yes" : "No"}</Badge>}
      >
        {outcome !== "allow" && <p class="muted">Only an allowed call with a reconciled hold does.</p>}
        <List checks={spendOnly} isFailureExpected={outcome !== "allow"} />
      </Card>
    </>
  );
}

function List({ checks, isFailureExpected }: { checks: Check[]; isFailureExpected?: boolean }) {
  return (
    <ul class={isFailureExpected ? "checks expected" : "checks"}>
      {checks.map(({ name, result }) => (
        <Line key={name} result={result}>
          {CLAIMS[name] ?? name}
          {result === "failed" && (
            <small>
              Not so: <code>{name}</code>
            </small>
          )}
        </Line>
      ))}
    </ul>
  );
}

function Line({ result, children }: { result: Check["result"]; children: ComponentChildren }) {
  return (
    <li class={result}>
      <Icon name={MARKS[result]} />
      <div>
        <span class="unseen">{result.replace("_", " ")}: </span>
        {children}
      </div>
    </li>
  );
}
