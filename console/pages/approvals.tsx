import { printable } from "../../src/core/text.js";
import type { ApprovalStatus } from "../../src/ledger/approval-status.js";
import {
  Action,
  AgentLink,
  Card,
  type ConsolePage,
  Empty,
  Facts,
  Id,
  Json,
  Loaded,
  Money,
  PageHeader,
  Pager,
  post,
  Time,
  usePaged,
} from "../kit.js";

export const approvalsPage: ConsolePage = {
  name: "approvals",
  title: "Approvals",
  icon: "approve",
  View: Approvals,
  waiting: ({ pending_approvals }) => pending_approvals,
};

function Approvals() {
  const paged = usePaged<ApprovalStatus>("/approvals");
  const empty = (
    <Card>
      <Empty icon="approve" title="Nothing to decide">
        Give an agent <code>approve_above: USD 0.50</code> in chio.yaml, and its dearer calls wait for you here.
      </Empty>
    </Card>
  );
  return (
    <>
      <PageHeader title="Approvals" lead="These calls are parked. Nothing is held or sent until you approve." />
      <Loaded live={paged}>
        {({ items }) => (items.length === 0 ? empty : items.map((item) => <Approval key={item.id} approval={item} />))}
      </Loaded>
      <Pager paged={paged} />
    </>
  );
}

function Approval({ approval }: { approval: ApprovalStatus }) {
  const { id, agent, amount, parameters, parked_at, expires_at } = approval;
  // The agent chose these, and a direction mark in them could rearrange the amount beside them.
  const [resource, purpose] = [printable(approval.resource), printable(approval.purpose)];
  const call = (
    <>
      {agent} asks to spend up to <Money amount={amount} /> on {resource}.
    </>
  );
  const decide = (
    <div class="actions">
      <Action
        label="Deny"
        title="Deny this call?"
        tone="danger"
        done="Denied the call"
        run={() => post(`/approvals/${id}/deny`)}
      >
        <p>{call} When it sends the request again, it is told no.</p>
      </Action>
      <Action
        label="Approve"
        title="Approve this call?"
        tone="primary"
        done="Approved the call"
        run={() => post(`/approvals/${id}/approve`)}
      >
        <p>{call} This lets that exact request through once, within the hour. Its budgets still apply.</p>
      </Action>
    </div>
  );
  return (
    <Card title={resource} aside={decide}>
      <div class="columns">
        <Facts
          of={{
            "Up to": (
              <strong>
                <Money amount={amount} />
              </strong>
            ),
            Agent: <AgentLink name={agent} />,
            "In its own words": purpose && <q>{purpose}</q>,
            Asked: <Time at={parked_at} />,
            Expires: <Time at={expires_at} />,
            Approval: <Id id={id} />,
          }}
        />
        <figure>
          <figcaption>Parameters</figcaption>
          {Object.keys(parameters).length > 0 ? (
            <Json value={parameters} />
          ) : (
            <p>
              None are on record. A tool or a seller keeps them only with <code>record_arguments</code>.
            </p>
          )}
        </figure>
      </div>
    </Card>
  );
}
