/** Every bound that the product enforces, with its unit and its reason. */

const KIB = 1024;
const MIB = 1024 * KIB;
const SECOND_MS = 1000;
const MINUTE_MS = 60 * SECOND_MS;

// Input

/** Anthropic accepts 32 MB and OpenAI 50 MB, so no request that a provider would take is refused here. */
export const MAX_REQUEST_BYTES = 50 * MIB;
/** Tool schemas nest a few dozen levels at most, and every reader of a document recurses. */
export const MAX_JSON_DEPTH = 200;
/** Parsing costs memory by the value, not by the byte. A million-token conversation has far fewer. */
export const MAX_JSON_VALUES = 2_000_000;
/** A member with a new name costs many times what a value does, and this many stay well within a lease. */
export const MAX_JSON_MEMBERS = 500_000;
/** Request ids are stored and indexed. Payment APIs allow idempotency keys of the same length. */
export const MAX_REQUEST_ID_LENGTH = 255;
/** Names of agents, models and tools appear in every receipt. */
export const MAX_NAME_LENGTH = 200;
/** An operator's note goes on a receipt, which is kept for good. */
export const MAX_NOTE_LENGTH = 1000;
/** Room for 10,000 commented agents. */
export const MAX_CONFIG_BYTES = 8 * MIB;
/** The YAML parser takes time and memory by the word, mark and gap. Those 10,000 agents have about half as many. */
export const MAX_CONFIG_TOKENS = 2_000_000;
/** Each agent's signed capability spells out its grants. Room for 10,000 agents that may each use 150 tool servers. */
export const MAX_GRANTED_BYTES = 256 * MIB;
/** The longest thing that a setting names is a path or a URL. Secrets and commands can be longer. */
export const MAX_SETTING_LENGTH = 4096;
/** A thousand years either way from now is still a date with a year of four digits. */
export const MAX_DURATION_MS = 365_000 * 24 * 60 * MINUTE_MS;
/** A purchase or an admin request is a few fields and short lists, and each mistake in one takes memory to report. */
export const MAX_FORM_VALUES = 10_000;
/** A message that quotes a mistyped value must still fit a screen. */
export const MAX_MESSAGE_LENGTH = 600;
/** The longest receipt is the one that applies the largest config. */
export const MAX_RECEIPT_BYTES = 32 * MIB;
/** A hold debits every ancestor, so depth is work on each call. */
export const MAX_BUDGET_DEPTH = 16;
/** One billion dollars. Sums of thousands of such amounts stay exact in a double. */
export const MAX_AMOUNT_UNITS = 1_000_000_000_000_000;

// Ledger

/** Keeps one transaction, and so the delay that it causes other processes, short. */
export const MAX_BATCH_OPERATIONS = 128;
/** Requests go to the ledger's thread in groups of this many, so that it starts on some while more are being read. */
export const THREAD_MESSAGE_OPERATIONS = 16;
/** SQLite's log is folded into its file at this size. The commit that does so takes a few milliseconds longer. */
export const WAL_CHECKPOINT_BYTES = 8 * MIB;
/** Nothing on the ledger's thread outlives its batch, and V8's default would add 36 MiB to the process. */
export const LEDGER_THREAD_NURSERY_MIB = 12;
/** A rule runs again for each thing that it finds unloaded. One that never settles must not keep the write lock. */
export const MAX_RULE_RUNS = 2000;
/** How long a call waits behind open holds, unless its agent sets `wait`. */
export const DEFAULT_WAIT_MS = 30 * SECOND_MS;
/** The official SDKs give up on a call after ten minutes. */
export const MAX_WAIT_MS = 10 * MINUTE_MS;
/** A waiting call keeps its request in memory. */
export const MAX_WAITING_CALLS_PER_AGENT = 1000;
/** How often waiting calls look for room that another process has freed. */
export const WAIT_POLL_MS = 50;
/** A process that stays silent this long is taken for dead, and its open holds become unknown. */
export const LEASE_MS = 8 * SECOND_MS;
/** Several renewals can fail before a lease runs out. */
export const LEASE_RENEWAL_MS = 2 * SECOND_MS;
/** How often a running process renews its lease if due, and looks for dead ones. */
export const LEASE_SWEEP_MS = SECOND_MS;
/** How long a transaction waits for another process's write lock before the store counts as unavailable. */
export const STORE_LOCK_WAIT_MS = 5 * SECOND_MS;
/** How long a gateway may keep PostgreSQL's write lock without a word. It is shorter than the others' wait for it. */
export const STORE_IDLE_LOCK_MS = 4 * SECOND_MS;
/** A database server that is silent this long counts as lost. It is longer than the wait for the lock. */
export const STORE_ANSWER_MS = 7 * SECOND_MS;
/** A report may read a long history, and holds no lock while it does. */
export const STORE_REPORT_MS = 5 * MINUTE_MS;
/** How long each database host gets to accept a connection before the next one is tried. */
export const STORE_CONNECT_MS = 3 * SECOND_MS;
/** The most text that a copy of a ledger sends at once, unless one row is larger. */
export const COPY_PAGE_BYTES = 4 * MIB;
/** How long a reply waits for a failing store to record its cost. The attempts go on afterwards. */
export const CLOSE_PATIENCE_MS = 5 * SECOND_MS;
/** The pause between attempts to record an outcome in a failing store. */
export const CLOSE_RETRY_MS = 250;
/** The contract's lifetime of an execution nonce. */
export const NONCE_LIFETIME_SECONDS = 60;
/** Rows that a listing or an export reads at a time. */
export const RECEIPT_PAGE_SIZE = 500;
/** Agents, holds or the like that a listing reads at a time, in a few milliseconds of the thread that admits calls. */
export const ROW_PAGE_SIZE = 250;
/** Entries of the index by time that a search passes in one such step. */
export const TIME_INDEX_STEP = 25_000;
/** While calls keep coming, long reads rest this many times as long as they work. */
export const READ_REST_RATIO = 8;
/** A step that seems longer than this was mostly a wait for the store, or is a read's first. */
export const READ_STEP_MS = 20;

// Authority

/** How many generations an agent may delegate to, and how many of those may be live, unless its config says. */
export const DEFAULT_DELEGATION = { depth: 8, children: 1000 };
/** A child that states no lifetime lasts a working day and the night after it. */
export const DEFAULT_DELEGATION_MS = 24 * 60 * MINUTE_MS;
/** Each delegation leaves a row and a receipt, and costs its maker nothing. */
export const DELEGATION_RATE = { count: 2000, perMs: 24 * 60 * MINUTE_MS };
/** A delegated agent's full name is made of its ancestors', and is on each of its receipts. */
export const MAX_DELEGATED_NAME_LENGTH = 64;
/** PostgreSQL indexes values of up to 2,700 bytes, and a name shares one with a request id. */
export const MAX_FULL_NAME_BYTES = 1500;
/** Every call searches its agent's grants. */
export const MAX_DELEGATED_PATTERNS = 200;
/** How long the status still lists a delegated agent after it has expired. */
export const EXPIRED_AGENT_SHOWN_MS = 24 * 60 * MINUTE_MS;
/** The format's longest life for an approval token. */
export const APPROVAL_LIFETIME_MS = 60 * MINUTE_MS;
/** A parked call can wait over a weekend for its decision. */
export const PENDING_APPROVAL_MS = 3 * 24 * 60 * MINUTE_MS;
/** No operator would read more from one agent and those that it has delegated to. */
export const MAX_PENDING_APPROVALS = 100;

// Overload

/** Each call in flight has two sockets and a hold. */
export const MAX_CALLS_IN_FLIGHT = 10_000;
/** One agent's share of the ledger's queue, with its delegated agents. It leaves room for a full waiting line. */
export const MAX_UNDECIDED_CALLS_PER_AGENT = 2000;
/** Refusals that get receipts of their own. An endless flood adds about 15 MB a day. */
export const REFUSAL_RECEIPT_RATE = { count: 5000, perMs: 24 * 60 * MINUTE_MS };
/** How long further refusals are counted before one receipt states their number. */
export const FLOOD_REPORT_MS = MINUTE_MS;

// Gateway

/** How long a shutdown waits for calls in flight. Those still running then become unknown holds. */
export const DRAIN_MS = 2 * MINUTE_MS;

/** After the last call has ended, how long a shutdown waits for slow clients to take their replies. */
export const LAST_BYTES_MS = 5 * SECOND_MS;
/** Room for a burst of connections, which Node's default of 511 would delay by a second. */
export const LISTEN_BACKLOG = 4096;
/** Keys whose holder a process remembers. Their standing is still read from the store on every call. */
export const MAX_REMEMBERED_KEYS = 100_000;
/** Longer than any load balancer's idle time, so that it is never the gateway that closes a connection first. */
export const CLIENT_KEEP_ALIVE_MS = 11 * MINUTE_MS;
/** Time for a client to send the largest request over a slow line. */
export const CLIENT_SEND_MS = 5 * MINUTE_MS;

// Providers

/** A provider that cannot be reached in this time has been sent nothing. */
export const PROVIDER_CONNECT_MS = 10 * SECOND_MS;
/** A reasoning model can think for many minutes before its first byte. Giving up makes the outcome unknown. */
export const PROVIDER_SILENCE_MS = 30 * MINUTE_MS;
/** How long a reply is read on after its client has left, to learn the real cost. */
export const ABANDONED_REPLY_MS = 30 * MINUTE_MS;
/** A client that reads nothing for this long has left, and must not keep a hold open. */
export const CLIENT_STALL_MS = 2 * MINUTE_MS;
/** How long a provider may keep a stream open after its final event. */
export const STREAM_LINGER_MS = SECOND_MS;
/** The most of one reply that is kept in memory: a whole body, or one event. A full embeddings batch is 150 MB. */
export const MAX_REPLY_BYTES = 256 * MIB;
/** A token count only improves a hold, so it is not worth a long wait. */
export const TOKEN_COUNT_MS = 5 * SECOND_MS;
/** A request up to this size stays in memory until its reply ends, since letting go of it would cost more time. */
export const MAX_KEPT_BODY_BYTES = 16 * KIB;
/** An agent's larger requests that are in memory and not yet sent: fifty of a coding agent's longest. The rest wait unread. */
export const MAX_UNSENT_BYTES_PER_AGENT = 32 * MIB;
/** What a request that states no length counts as against that bound. */
export const PRESUMED_BODY_BYTES = 256 * KIB;
/** How far a reply may run ahead of its reader in the library's `fetch`, where no socket holds it back. */
export const FETCH_BUFFER_BYTES = 64 * KIB;

// Guards

/** How long a guard file may take over one call, unless its rule sets `timeout`. */
export const DEFAULT_GUARD_MS = 2 * SECOND_MS;
/** A call keeps its request in memory while a guard decides. */
export const MAX_GUARD_MS = MINUTE_MS;
/** Time for a guard's thread to start and load its code on a busy machine. */
export const GUARD_START_MS = 10 * SECOND_MS;
/** Threads that a call is offered to, when other calls keep stopping them before its turn. */
export const MAX_GUARD_ATTEMPTS = 3;
/** Room for several of the largest requests. A guard that needs more is stopped, and the gateway goes on. */
export const MAX_GUARD_HEAP_MIB = 512;
/** A guard's code, with all that it imports, is stored with each version of the policy. */
export const MAX_GUARD_CODE_BYTES = 4 * MIB;
/** Each path in a call is looked up on disk. */
export const MAX_GUARDED_PATHS = 1000;
/** Linux opens no longer path. */
export const MAX_PATH_LENGTH = 4096;

// Programs under chio run

/** A run's agent is revoked when the run ends. This expiry is for a run that was killed. */
export const MAX_RUN_SECONDS = 30 * 24 * 60 * 60;
/** Entries searched for secrets before a program starts. Past this, the folder is hardly one project's. */
export const MAX_SEARCHED_ENTRIES = 1_000_000;
/** Each hidden path is a mount, and bubblewrap takes 9,000 arguments at most. */
export const MAX_SANDBOX_MOUNTS = 2000;
/** Connections that a program may have open through the proxy, each of which takes two descriptors. */
export const MAX_PROXY_CONNECTIONS = 256;
/** Refused hosts that are named when a run ends. */
export const MAX_REPORTED_HOSTS = 10;

// Tools

/** How long an MCP tool may run, unless its server sets `timeout`. Giving up makes the outcome unknown. */
export const DEFAULT_TOOL_TIMEOUT_MS = 5 * MINUTE_MS;
/** Other calls may be waiting behind the hold for all this time. */
export const MAX_TOOL_TIMEOUT_MS = 120 * MINUTE_MS;
/** Time for an MCP server to start or to list its tools. `npx` may have to download it first. */
export const TOOL_START_MS = MINUTE_MS;
/** An older MCP server over stdio may never answer the question of which revision it speaks. */
export const TOOL_PROBE_MS = 10 * SECOND_MS;
/** The end of what a server that fails to start has written, which is shown to the operator. */
export const MAX_TOOL_LOG_LENGTH = 2000;
/** Receipts are kept for good, so larger arguments are recorded by their hash alone. */
export const MAX_RECORDED_ARGUMENT_BYTES = 64 * KIB;
/** How long a tool waits for the gateway to redeem or reconcile a nonce. It covers a wait for the store's lock. */
export const NONCE_REQUEST_MS = 30 * SECOND_MS;

// Partners and keys

/** The format's lifetime of a proof of possession. */
export const PROOF_LIFETIME_SECONDS = 300;
/** How far two clocks may differ, or one be set back, without spoiling a proof, a token or a key's period. */
export const CLOCK_SLACK_SECONDS = 60;
/** A proof has three names, two hashes and a signature, and is read before its sender is known. */
export const MAX_PROOF_BYTES = 4 * KIB;
/** A capability with all its ancestors, once inflated. It is read before its sender is known. */
export const MAX_CHAIN_BYTES = 128 * KIB;
/** Node takes 16 KiB of headers in all, and the proof and an SDK's own need room too. */
export const MAX_CHAIN_HEADER_BYTES = 12 * KIB;
/** Every call is checked against each constraint of its grant. */
export const MAX_GRANT_CONSTRAINTS = 64;
/** More than a gateway can spend between two sweeps, and few enough for a short transaction. */
export const MAX_PRUNED_PROOFS = 10_000;

// Pools

/** Every call of a funded agent looks through the allocations that it has not closed. */
export const MAX_UNCLOSED_ALLOCATIONS = 100;

// The admin API and the console

/** A screenful or two. */
export const DEFAULT_ADMIN_PAGE_SIZE = 50;
/** A page is put together on the thread that admits calls, and each receipt on it is verified. */
export const MAX_ADMIN_PAGE_SIZE = 200;
/** A sign-in link stays in a terminal's scrollback, so it works once and not for long. */
export const SIGN_IN_LINK_MS = 60 * MINUTE_MS;
/** A working day. A browser keeps this session in place of a control token. */
export const CONSOLE_SESSION_MS = 12 * 60 * MINUTE_MS;
/** How long a client waits for the admin API. It covers a wait for the store's lock. */
export const ADMIN_REQUEST_MS = 30 * SECOND_MS;
/** Often enough to look live, and seldom enough for an open console to cost the gateway next to nothing. */
export const CONSOLE_REFRESH_MS = 2 * SECOND_MS;

// Reports, alerts and metrics

/** Receipts that a follower of the log takes at a time, which keeps each of its steps to milliseconds. */
export const FOLLOWER_PAGE_SIZE = 2048;
/** How often a process that makes calls brings the rollups and the alerts up to date. */
export const FOLLOW_MS = SECOND_MS;
/** The events whose alerts share one commit. Each makes the rule load a few more rows, and run again. */
export const MAX_ALERT_CAUSES = 16;
/**
 * The numbers of receipts that rollups sum, each a multiple of the next. A report reads whatever follows the last
 * whole block from the log, in a few milliseconds. Stored rollups are named by these, so a change needs a migration.
 */
export const ROLLUP_BLOCKS = [262_144, 32_768, 4096] as const;
/** A rollup is parsed in one go, on the thread that admits calls. In place of a larger one, its parts are read. */
export const MAX_ROLLUP_CHARACTERS = 4 * MIB;
/** A report by the hour reads quarter hours, which are too many over a longer period. */
export const MAX_HOURLY_REPORT_DAYS = 32;
/** The recent spend from which a budget's end is forecast. A week evens out nights and weekends. */
export const FORECAST_BASIS_MS = 7 * 24 * 60 * MINUTE_MS;
/** Years of daily rows for hundreds of projects and models. An invoice is read whole. */
export const MAX_INVOICE_BYTES = 64 * MIB;
/** As many as a spreadsheet holds. */
export const MAX_INVOICE_LINES = 1_048_576;
/** A provider's row has a few dozen short cells. */
export const MAX_INVOICE_LINE_LENGTH = 65_536;
/** Three years. A longer span is a mistyped date. */
export const MAX_INVOICE_DAYS = 1100;
/** Room for about 250,000 more receipts. */
export const MIN_FREE_DISK_BYTES = 1024 * MIB;
/** How long a webhook may take to answer. Standard Webhooks advises 15 to 30 seconds. */
export const ALERT_ANSWER_MS = 15 * SECOND_MS;
/** How long an alert is left to the gateway that is sending it. It outlasts the answer and a wait for the store. */
export const ALERT_CLAIM_MS = 30 * SECOND_MS;
/** The pause after an alert's first failure. Each later one is twice as long. */
export const ALERT_RETRY_MS = 2 * SECOND_MS;
/** A receiver that is back hears of everything within this time. */
export const MAX_ALERT_RETRY_MS = 15 * MINUTE_MS;
/** An alert outlasts a receiver that is down over a weekend. */
export const ALERT_LIFETIME_MS = 3 * 24 * 60 * MINUTE_MS;
/** How long a process that is stopping goes on sending alerts. The rest wait for the next one. */
export const LAST_ALERTS_MS = 2 * SECOND_MS;
/** Providers change their prices every month or two. */
export const MAX_PRICE_AGE_DAYS = 60;

// Market

/** Listings from one kernel. Each has a signature that a stranger makes us check. */
export const MAX_LISTINGS = 200;
/** Room for that many listings, each with the longest names and texts. */
export const MAX_LISTINGS_BYTES = 2 * MIB;
/** A seller's name or description is a line in someone else's table. */
export const MAX_LISTING_TEXT_LENGTH = 300;
/** All sources are asked at once, and each answer is kept in memory. */
export const MAX_MARKET_SOURCES = 50;
/** An operator waits for the slowest source. */
export const MARKET_FETCH_MS = 10 * SECOND_MS;
/** A listing lasts a day unless `expires_in` says. It is renewed at half its life. */
export const DEFAULT_LISTING_MS = 24 * 60 * MINUTE_MS;
/** A signed listing cannot be called back, and its hints go stale. */
export const MAX_LISTING_MS = 30 * 24 * 60 * MINUTE_MS;
/** How far back a pricing hint counts. It covers one billing month. */
export const HINT_PERIOD_MS = 30 * 24 * 60 * MINUTE_MS;
/** A receipt counts half as much toward a reputation after this long. */
export const REPUTATION_HALF_LIFE_MS = 30 * 24 * 60 * MINUTE_MS;
/** Older receipts would count for under 2% each, and are not read. */
export const REPUTATION_PERIOD_MS = 6 * REPUTATION_HALF_LIFE_MS;
/** An agent's usual spending comes from two weeks, so that every weekday is in it twice. */
export const BEHAVIOUR_PERIOD_MS = 14 * 24 * 60 * MINUTE_MS;
/** Fewer hours with spending than a working day has say nothing of what is usual. */
export const MIN_BEHAVIOUR_HOURS = 8;
/** How often a running process looks for unusual spending. */
export const BEHAVIOUR_ROUND_MS = MINUTE_MS;
/** Time for a seller to count the longest log, between the end of a hint's period and its signature. */
export const MAX_HINT_DELAY_SECONDS = 3600;

// Verifiable work

/** An input and an output of this size fit one request together, in base64. */
export const MAX_WORK_CONTENT_BYTES = 16 * MIB;
/** A provider's time to submit, and then an evaluator's to decide, unless the buyer names others. */
export const DEFAULT_WORK_PERIODS_MS = { submit: 24 * 60 * MINUTE_MS, decide: 60 * MINUTE_MS };
/** Nothing can take money out of an escrow early, so a mistyped deadline must not lock it for years. */
export const MAX_WORK_PERIOD_MS = 30 * 24 * 60 * MINUTE_MS;
/** Between the last verdict and the refund, so that a restart or a busy chain does not cost a provider its pay. */
export const WORK_PAYING_MS = 60 * MINUTE_MS;
/** Enough to correct rejected work. More would let a provider find what passes by trial. */
export const MAX_WORK_SUBMISSIONS = 10;
/** Runs of an evaluator for one submission, since each that fails to decide can be asked for again. */
export const MAX_EVALUATOR_RUNS = 3;
/** Long enough for a test suite. */
export const DEFAULT_EVALUATOR_MS = MINUTE_MS;
/** The provider's request stays open meanwhile. Slower judging belongs with a remote evaluator. */
export const MAX_EVALUATOR_MS = 30 * MINUTE_MS;
/** Evaluator commands at once in one process, which shares its machine with them. */
export const MAX_RUNNING_EVALUATORS = 8;
/** A verdict is read before its sender is known, and is a few hashes long. */
export const MAX_VERDICT_BYTES = 4 * KIB;
/** Many blocks of any chain. */
export const DEPLOYMENT_WAIT_MS = 3 * MINUTE_MS;

// Payments

/** What a seller or a rate gets unless its config says otherwise. */
export const PAYMENT_DEFAULTS = {
  /** A seller settles on chain before it answers. */
  timeoutMs: 2 * MINUTE_MS,
  /** The x402 packages' own default. A failed purchase keeps its money held for this long. */
  validityMs: 5 * MINUTE_MS,
  /** Currency feeds promise a round once a day, and may be a little late with it. */
  feedAgeMs: 25 * 60 * MINUTE_MS,
  /** Held above a feed's price, for a rate that moves during the call. */
  marginBasisPoints: 200,
  /** How far a feed may stray from the fixed rate beside it before neither is believed. */
  deviationBasisPoints: 1000,
};
/** No purchase needs an authorization that stays usable for more than a day. */
export const MAX_AUTHORIZATION_MS = 24 * 60 * MINUTE_MS;
/** How often the watchdog looks for payments that are due a check, and the first pause between two checks of one. */
export const PAYMENT_CHECK_MS = SECOND_MS;
/** The longest pause between two checks of a payment that stays pending. */
export const MAX_PAYMENT_CHECK_MS = 5 * MINUTE_MS;
/** Public RPC endpoints allow a few dozen requests a second. */
export const PAYMENT_CHECKS_AT_ONCE = 16;
/** A chain's node that is silent this long has proved nothing, and is asked again later. */
export const RPC_ANSWER_MS = 10 * SECOND_MS;
/** How often a sent transaction is looked for. */
export const RPC_POLL_MS = 250;
/** Hosted nodes refuse a search for logs over many more blocks. */
export const MAX_LOG_BLOCKS = 500;
/** A purchased reply is kept in memory whole, to be hashed. */
export const MAX_PURCHASE_BYTES = 32 * MIB;
/** Redirects that one purchase follows, each within the seller's own URL. */
export const MAX_PURCHASE_REDIRECTS = 5;
/** An order's webhook is read before its sender is known. */
export const MAX_WEBHOOK_BYTES = MIB;
/** ACP's recommended window for a webhook's timestamp. */
export const WEBHOOK_TOLERANCE_SECONDS = 300;

// Evidence

/** How often a gateway adds new receipts to the log's tree, which bounds what a proof has left to hash. */
export const LOG_GROWTH_MS = 5 * SECOND_MS;
/** Receipts whose tree nodes share one commit. More would only lose more work to a restart. */
export const LOG_GROWTH_RECEIPTS = 16_384;
/** Receipts in one message to a checking thread: about 30 ms of work, beside which the message costs little. */
export const AUDIT_BATCH_RECEIPTS = 128;
/** Bounds a batch of unusually large receipts. */
export const AUDIT_BATCH_BYTES = MIB;
/** A checking thread keeps nothing, so a larger heap for its new objects would only hold more garbage. */
export const AUDIT_YOUNG_HEAP_MIB = 12;
/** The one thread that reads the file cannot feed more. */
export const MAX_AUDIT_THREADS = 16;
/** A wrong file has a fault on every line. All are counted, and this many are listed. */
export const MAX_LISTED_FINDINGS = 1000;
/** A checkpoint has three short lines and its signatures. */
export const MAX_NOTE_BYTES = 64 * KIB;
/** The newest charges that a comptroller report cites, unless more are asked for. */
export const DEFAULT_CITED_CHARGES = 200;
/** The time between anchors, unless the config sets `every`. One on a chain costs a fee. */
export const DEFAULT_ANCHOR_INTERVAL_MS = 60 * MINUTE_MS;
/** Time for a URL to answer, or for a transaction to enter a block. */
export const ANCHOR_DELIVERY_MS = 2 * MINUTE_MS;
/** When an anchor that failed is tried again. It outlasts a delivery, so two gateways do not send the same one. */
export const ANCHOR_RETRY_MS = 5 * MINUTE_MS;
/** Time for a consumer under test to answer one vector, its start-up included. */
export const CONFORMANCE_CASE_MS = 30 * SECOND_MS;
