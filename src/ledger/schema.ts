import { LEASE_MS } from "../core/limits.js";

/** How a store spells the few column types that differ between databases. */
export interface Dialect {
  /** Text that compares byte by byte. */
  text: string;
  /** A 64-bit primary key that the table is ordered by. */
  sequence: string;
  bytes: string;
  /** A row's document as JSON, good enough to read names and numbers from. */
  json: string;
}

/**
 * Receipt ids are hashes, so one index of them all would dirty a page for every receipt. They are
 * indexed within each run of this many instead, and a search asks every run.
 */
export const ID_INDEX_RUN = 1024;

/**
 * The schema's versions, oldest first: a ledger at version N has run the first N. A released entry
 * never changes. Stored documents outlive a version too, so `rows.ts` may only gain optional members.
 */
export function migrations({ text, sequence, bytes, json }: Dialect): string[] {
  const documents = (name: string, columns = "") =>
    `CREATE TABLE ${name} (id ${text} PRIMARY KEY, ${columns} doc TEXT NOT NULL);`;
  const plain = (...names: string[]) => names.map((name) => documents(name)).join("\n");
  // An older process that is still running leaves the new columns out, and its error quotes this name. So only one
  // of them is required: NOT NULL would be checked first.
  const required = (column: string, type: string) =>
    `${column} ${type} CONSTRAINT "a newer chio-spend has upgraded it; restart with that one" CHECK (${column} IS NOT NULL)`;
  const rebuilt = (name: string, columns: string, values: string) => `
    ALTER TABLE ${name} RENAME TO old_${name};
    ${documents(name, columns)}
    INSERT INTO ${name} SELECT id, ${values}, doc FROM old_${name};
    DROP TABLE old_${name};`;
  const amounts = ["spent", "open", "kept", "calls"]
    .map((name) => `${name} BIGINT NOT NULL CHECK (${name} >= 0),`)
    .join(" ");
  return [
    `
    ${plain("head", "policies", "keys", "balances", "charges", "requests")}
    ${plain("partner_tokens", "rotations", "slices", "allocations", "fundings")}
    ${plain("listings", "activations", "behaviour_flags")}
    ${documents("agents", `sponsor ${text}, live_until BIGINT NOT NULL,`)}
    CREATE INDEX agents_by_sponsor ON agents (sponsor, live_until);
    ${documents("approvals", `approval_id ${text} NOT NULL UNIQUE, sponsor ${text} NOT NULL,`)}
    ${documents("buckets", "unrecorded_since_ms BIGINT,")}
    CREATE INDEX buckets_to_report ON buckets (unrecorded_since_ms) WHERE unrecorded_since_ms IS NOT NULL;
    ${documents("proofs", "expires_at BIGINT,")}
    CREATE INDEX proofs_by_expiry ON proofs (expires_at);
    ${documents("holds", `owner ${text},`)}
    ${documents("agreements", `agent ${text} NOT NULL,`)}
    CREATE INDEX agreements_by_agent ON agreements (agent, id);
    ${plain("checkouts")}
    ${documents("settlements", `status ${text} NOT NULL, check_at_ms BIGINT,`)}
    CREATE INDEX settlements_to_check ON settlements (check_at_ms) WHERE check_at_ms IS NOT NULL;
    ${documents("leases", "renewed_ms BIGINT NOT NULL,")}
    ${documents("slots", `budget ${text} NOT NULL, start_ms BIGINT NOT NULL, ${amounts} granted BIGINT NOT NULL,`)}
    CREATE INDEX slots_by_budget ON slots (budget, start_ms);
    ${plain("cursors", "alert_marks")}
    ${documents("alerts", "due_ms BIGINT NOT NULL,")}
    CREATE INDEX alerts_by_due ON alerts (due_ms, id);
    ${documents(
      "rollups",
      `series ${text} NOT NULL, start_ms BIGINT NOT NULL, agent ${text} NOT NULL, resource ${text} NOT NULL,
       session ${text} NOT NULL, policy_hash ${text} NOT NULL,
       spent BIGINT NOT NULL, calls BIGINT NOT NULL, refused BIGINT NOT NULL,`,
    )}
    CREATE INDEX rollups_by_time ON rollups (series, start_ms);

    ${plain("log_nodes", "log_heads", "anchor_targets")}
    ${documents("chain_anchors", "size BIGINT NOT NULL,")}
    CREATE INDEX chain_anchors_by_size ON chain_anchors (size);

    CREATE TABLE receipts (
      seq ${sequence},
      id ${text} NOT NULL,
      short_id ${text} NOT NULL,
      at BIGINT NOT NULL,
      agent ${text},
      outcome ${text} NOT NULL,
      resource ${text} NOT NULL,
      session ${text},
      spent BIGINT NOT NULL,
      calls BIGINT NOT NULL,
      counted_at BIGINT NOT NULL,
      policy_hash ${text} NOT NULL,
      json TEXT NOT NULL
    );
    CREATE INDEX receipts_by_id ON receipts ((seq / ${ID_INDEX_RUN}), substr(id, 1, 8));
    CREATE UNIQUE INDEX receipts_by_short_id ON receipts (short_id);
    CREATE INDEX receipts_by_time ON receipts (at);
    CREATE INDEX receipts_by_agent ON receipts (agent, seq);
    CREATE INDEX receipts_by_agent_outcome ON receipts (agent, outcome, seq) WHERE outcome <> 'allow';
    CREATE INDEX receipts_by_outcome ON receipts (outcome, seq) WHERE outcome <> 'allow';
    `,
    `
    DROP TABLE rollups;
    DELETE FROM cursors WHERE id LIKE 'rollups %';
    ${plain("rollups", "rollup_extents")}

    -- The new names stop a process of schema 1 that is still running. It would otherwise dispatch a call whose
    -- receipt it cannot store, and take an empty text for a receipt.
    ALTER TABLE holds RENAME COLUMN owner TO lease;
    ALTER TABLE receipts RENAME COLUMN json TO plain_json;
    ALTER TABLE receipts ADD COLUMN block BIGINT NOT NULL DEFAULT 0;
    CREATE TABLE receipt_blocks (block ${sequence}, leaves ${bytes} NOT NULL, packed ${bytes} NOT NULL);
    `,
    `
    ${rebuilt(
      "agents",
      `sponsor ${text}, live_until BIGINT NOT NULL, ${required("depth", "BIGINT")}, ancestors ${text},`,
      `sponsor, live_until, json_array_length(${json} -> 'ancestors'), ${json} ->> 'ancestors'`,
    )}
    CREATE INDEX agents_by_sponsor ON agents (sponsor, live_until);
    CREATE INDEX agents_by_depth ON agents (depth, id, live_until, ancestors);
    ${rebuilt(
      "holds",
      `lease ${text}, ${required("state", text)}, exposure BIGINT,`,
      `lease, ${json} ->> 'state', CAST(${json} ->> 'exposure' AS BIGINT)`,
    )}
    CREATE INDEX holds_by_lease ON holds (lease, state, exposure);
    ${rebuilt(
      "approvals",
      `approval_id ${text} NOT NULL UNIQUE, sponsor ${text} NOT NULL, ${required("state", text)},
       expires_ms BIGINT,`,
      `approval_id, sponsor, ${json} ->> 'state', CAST(${json} ->> 'expiresMs' AS BIGINT)`,
    )}
    CREATE INDEX approvals_by_state ON approvals (state, approval_id, expires_ms);
    CREATE INDEX approvals_by_sponsor ON approvals (sponsor);
    `,
  ];
}

export function refuseNewerSchema(found: number, known: number): void {
  if (found > known) {
    throw new Error(`its schema is version ${found} and this chio-spend knows ${known}; upgrade chio-spend`);
  }
}

/** Selects a row if a live process is driving a call. It holds for every version of the schema. */
export function callInFlight(): string {
  const nowMs = Date.now();
  return `SELECT 1 FROM leases, holds WHERE renewed_ms BETWEEN ${nowMs - LEASE_MS} AND ${nowMs + LEASE_MS}
    AND holds.doc LIKE '%' || leases.id || '%' LIMIT 1`;
}

/** After a migration, that process could not record what its calls cost. */
export const OLDER_PROCESS = "an older chio-spend has calls in flight on it; stop that before this one upgrades it";
