/** What an audit can find wrong. Any one of these fails it. */
export type FindingKind =
  | "ReceiptAltered"
  | "ReceiptMissing"
  | "ReceiptDoubled"
  | "ReceiptReordered"
  | "LogForked"
  | "SignerNotAdmitted"
  | "CheckpointSignatureInvalid"
  | "SpendNotAuthoritative"
  | "HoldCountedTwice"
  | "NonceCountedTwice"
  | "WrongBudget"
  | "LimitExceeded";

export interface Finding {
  kind: FindingKind;
  /** Where in the export, if it is about one place. */
  line?: number;
  detail: string;
}

export type Report = (kind: FindingKind, detail: string, line?: number) => void;
