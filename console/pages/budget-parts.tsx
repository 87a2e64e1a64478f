import { isFinishedRun } from "../../src/core/runs.js";
import type { Budget } from "../../src/server/admin/routes/budgets.js";
import { Badge, Money, Time } from "../kit.js";

export const BUDGET_LEGEND = { spent: "Spent", held: "Held", free: "Free" };

const LOW_SHARE = 0.2;

/** Says nothing of a budget that is in good health. */
export function BudgetState({ budget: { name, state, spent, limit } }: { budget: Budget }) {
  if (isFinishedRun({ name, state })) return <Badge>Finished</Badge>;
  if (state === "revoked") return <Badge tone="bad">Revoked</Badge>;
  if (state === "frozen") return <Badge tone="info">Frozen</Badge>;
  if (state === "expired") return <Badge>Expired</Badge>;
  // Holds are left out, since they come and go with every call.
  const left = Number(limit) - Number(spent);
  if (left <= 0) return <Badge tone="bad">Used up</Badge>;
  return left <= Number(limit) * LOW_SHARE ? <Badge tone="warn">Low</Badge> : null;
}

export function Terms({ budget: { limit, topped_up, per, resets_at, expires_at } }: { budget: Budget }) {
  const end = resets_at ?? expires_at;
  const endsAs = resets_at ? "resets" : Date.parse(expires_at ?? "") > Date.now() ? "expires" : "expired";
  return (
    <>
      <Money amount={limit} /> {per ? `${topped_up ? "this" : "per"} ${per}` : "in all"}
      {per && topped_up && (
        <>
          , with a top-up of <Money amount={topped_up} />
        </>
      )}
      {end && (
        <>
          {` · ${endsAs} `}
          <Time at={end} />
        </>
      )}
    </>
  );
}
