import { REFUSALS, type RefusalData } from "../../core/refusal.js";
import type { RequestHeaders } from "./protocol.js";

const CODEX = /^codex/i;
/** The Vercel AI SDK, Google's SDKs and LangChain's OpenAI models. */
const RETRIES_ANY_5XX = /\b(ai-sdk\/|google-genai-sdk\/|langchain)/i;
/** LangChain's Anthropic and Google models do not name it, and show only in these headers of the SDKs beneath them. */
const LANGCHAIN_HEADERS = ["anthropic-dangerous-direct-browser-access", "x-goog-api-client"];

/** Whether a client may ignore `x-should-retry`, and send a call again after any 5xx. */
export function retriesByStatus(headers: RequestHeaders): boolean {
  return (
    isCodex(headers) ||
    RETRIES_ANY_5XX.test(String(headers["user-agent"])) ||
    LANGCHAIN_HEADERS.some((name) => name in headers)
  );
}

/**
 * A refusal's own status, unless this client would retry it in vain or, after an unknown outcome, at the cost of another
 * hold. 400 is the only status on which all of them stop and show the message.
 */
export function errorStatus({ code }: RefusalData, headers: RequestHeaders): number {
  const { status } = REFUSALS[code];
  if (code === "outcome_unknown" && retriesByStatus(headers)) return 400;
  return (status === 402 || status === 403) && isCodex(headers) ? 400 : status;
}

function isCodex(headers: RequestHeaders): boolean {
  return [headers.originator, headers["user-agent"]].some((name) => CODEX.test(String(name)));
}
