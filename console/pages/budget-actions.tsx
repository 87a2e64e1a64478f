import type { Budget } from "../../src/server/admin/routes/budgets.js";
import { Action, Copyable, Field, Money, post, Time, typedMoney } from "../kit.js";

export function NoteField() {
  return <Field name="note" label="Note" hint="It goes on the signed record, for good." optional />;
}

export function TopUp({ budget: { name, limit, resets_at }, isPrimary }: { budget: Budget; isPrimary?: boolean }) {
  return (
    <Action
      label="Top up"
      title={`Top up ${name}`}
      tone={isPrimary ? "primary" : undefined}
      done={`Topped up ${name}`}
      run={({ amount, note }) => post("/top-up", { agent: name, amount: typedMoney(amount), note })}
    >
      <p>
        This adds to its limit of <Money amount={limit} />
        {resets_at && (
          <>
            {" "}
            until the budget resets <Time at={resets_at} />
          </>
        )}
        . Any budget above it still applies.
      </p>
      <Field name="amount" label="Amount" kind="money" placeholder="5.00" />
      <NoteField />
    </Action>
  );
}

/** With no agent, it applies to everyone. */
export function Freeze({ agent }: { agent?: string }) {
  const whom = agent ?? "all agents";
  return (
    <Action
      label={agent ? "Freeze" : "Freeze all"}
      title={`Freeze ${whom}?`}
      done={`Froze ${whom}`}
      run={() => post("/freeze", { agent })}
    >
      <p>
        New calls {agent && "by it and by its descendants "}are refused until you unfreeze. Calls in flight finish, and
        keys stay valid.
      </p>
    </Action>
  );
}

export function Unfreeze({ agent }: { agent?: string }) {
  const whom = agent ?? "all agents";
  return (
    <Action
      label={agent ? "Unfreeze" : "Unfreeze all"}
      title={`Unfreeze ${whom}?`}
      done={`Unfroze ${whom}`}
      run={() => post("/unfreeze", { agent })}
    >
      <p>Calls are admitted again at once. An agent that was frozen on its own stays frozen.</p>
    </Action>
  );
}

export function Revoke({ agent }: { agent: string }) {
  return (
    <Action
      label="Revoke"
      title={`Revoke ${agent}?`}
      tone="danger"
      done={`Revoked ${agent}`}
      run={() => post("/revoke", { agent })}
    >
      <p>Every key of this agent and of its descendants stops working, for good. To pause it instead, freeze it.</p>
    </Action>
  );
}

export function NewKey({ budget: { name, state } }: { budget: Budget }) {
  return (
    <Action
      label="New key"
      title={`Make a key for ${name}?`}
      done={`Made a key for ${name}`}
      run={() => post<{ key: string }>("/keys", { agent: name, unless_revoked: state !== "revoked" })}
      show={({ key }) => (
        <>
          <p>Copy it now. Only its hash is stored, so it cannot be shown again.</p>
          <Copyable text={key} />
        </>
      )}
    >
      <p>
        {state === "revoked"
          ? "This agent was revoked. A new key lets it start again, and its old keys stay dead."
          : "Its earlier keys go on working. To end those, revoke the agent first."}
      </p>
    </Action>
  );
}
