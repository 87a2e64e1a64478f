/**
 * Every way in which a call can end without a result, roughly in the order of the checks. Receipts,
 * HTTP, the command line and the docs all use these names. `retry` says whether the same request,
 * sent again shortly, can succeed.
 */
export const REFUSALS = {
  unknown_key: { status: 401, retry: false },
  capability_invalid: { status: 401, retry: false },
  proof_invalid: { status: 401, retry: false },
  proof_expired: { status: 401, retry: false },
  proof_replayed: { status: 401, retry: false },
  proof_mismatch: { status: 401, retry: false },
  unmetered_route: { status: 404, retry: false },
  too_large: { status: 413, retry: false },
  malformed: { status: 400, retry: false },
  revoked: { status: 403, retry: false },
  frozen: { status: 403, retry: false },
  expired: { status: 403, retry: false },
  scope: { status: 403, retry: false },
  unpriced: { status: 400, retry: false },
  unboundable: { status: 400, retry: false },
  guard: { status: 403, retry: false },
  prepayment_required: { status: 403, retry: false },
  duplicate_request: { status: 400, retry: false },
  request_conflict: { status: 400, retry: false },
  max_calls: { status: 402, retry: false },
  rate_limit: { status: 429, retry: true },
  per_call: { status: 402, retry: false },
  budget: { status: 402, retry: false },
  approval_pending: { status: 403, retry: false },
  approval_denied: { status: 403, retry: false },
  approval_invalid: { status: 403, retry: false },
  approval_replayed: { status: 403, retry: false },
  wait_timeout: { status: 429, retry: true },
  nonce_invalid: { status: 403, retry: false },
  nonce_mismatch: { status: 403, retry: false },
  nonce_expired: { status: 403, retry: false },
  nonce_replayed: { status: 400, retry: false },
  work_invalid: { status: 400, retry: false },
  work_undecided: { status: 502, retry: false },
  work_closed: { status: 400, retry: false },
  allocation_invalid: { status: 400, retry: false },
  settlement_refused: { status: 403, retry: false },
  offer_refused: { status: 403, retry: false },
  rail_unavailable: { status: 503, retry: true },
  overloaded: { status: 429, retry: true },
  store_unavailable: { status: 503, retry: true },
  not_configured: { status: 503, retry: false },
  shutting_down: { status: 503, retry: true },
  not_sent: { status: 502, retry: true },
  // A retry would be a second paid call for an answer that may already have been billed.
  outcome_unknown: { status: 502, retry: false },
  internal: { status: 500, retry: false },
} as const satisfies Record<string, { status: number; retry: boolean }>;

export type RefusalCode = keyof typeof REFUSALS;

export function isRefusalCode(code: unknown): code is RefusalCode {
  return typeof code === "string" && Object.hasOwn(REFUSALS, code);
}

/** A refusal as plain data, which can cross threads. */
export interface RefusalData {
  code: RefusalCode;
  /** For the caller: what happened, and what would help. Never holds a prompt or a secret. */
  message: string;
  /** The receipt that records the refusal or, for a repeated request, the first call. */
  receiptId?: string;
  requestId?: string;
  /** What an operator must decide on, or has denied. */
  approvalId?: string;
  retryAfterSeconds?: number;
  /** For a money refusal, the largest hold that would have been admitted. */
  roomUnits?: number;
}

export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly code: RefusalCode;
  readonly data: RefusalData;

  constructor(code: RefusalCode, message: string, extra: Omit<RefusalData, "code" | "message"> = {}) {
    super(message);
    this.code = code;
    this.data = { ...extra, code, message };
  }

  static from({ code, message, ...extra }: RefusalData): Refusal {
    return new Refusal(code, message, extra);
  }
}
