import type { Capability } from "../../grants/capability.js";
import type { ApprovalStatus } from "../../ledger/approval-status.js";
import type { HoldStatus } from "../../ledger/hold-status.js";
import type { BudgetStatus } from "../../ledger/status.js";
import type { AdmittedKeys } from "../../receipts/admitted-keys.js";
import type { Receipt } from "../../receipts/receipt.js";
import type { KeyPeriod } from "../../receipts/rotation.js";
import type { Child, ChildTerms } from "../delegation.js";
import type { DescribedReceipt } from "../evidence/history.js";
import { withDescribe } from "../evidence/history.js";
import type { Operator } from "../operator.js";
import { plainBudget, RemoteAgent } from "./agent.js";
import { AdminClient } from "./client.js";
import { RemoteHistory } from "./history.js";
import { RemoteReports } from "./reports.js";

export interface RemoteOptions {
  /** From `chio token --control`. */
  token: string | undefined;
  /** The kernel keys to trust when describing a receipt. The default is those that the gateway names. */
  admitted?: AdmittedKeys;
}

/** Reaches a running gateway through its admin API. It fails at once if the address or the token is wrong. */
export async function openRemoteProject(url: string, { token, admitted }: RemoteOptions): Promise<RemoteProject> {
  const client = new AdminClient(url, token);
  const { public_key } = await client.get<{ public_key: string }>("/overview");
  return new RemoteProject(client, public_key, admitted);
}

/** Every method of a local operator, so that the compiler keeps the two alike. */
type OperatorMethods = {
  [Name in keyof Operator as Operator[Name] extends (...args: never) => unknown ? Name : never]: Operator[Name];
};

/** A project on another machine, under the names that a local one has. */
export class RemoteProject implements OperatorMethods {
  /** The kernel's key when the project was opened, in hex. */
  readonly publicKey: string;
  readonly history: RemoteHistory;
  readonly reports: RemoteReports;
  readonly keys: { admitted(): Promise<KeyPeriod[]> };
  readonly #client: AdminClient;
  readonly #pinned: AdmittedKeys | undefined;

  /** @internal */
  constructor(client: AdminClient, publicKey: string, pinned?: AdmittedKeys) {
    this.#client = client;
    this.#pinned = pinned;
    this.publicKey = publicKey;
    this.keys = { admitted: async () => (await client.get<{ keys: KeyPeriod[] }>("/kernel-keys")).keys };
    this.reports = new RemoteReports(client);
    this.history = new RemoteHistory(client, async () => pinned ?? this.keys.admitted());
  }

  async agent(name: string): Promise<RemoteAgent> {
    const agent = new RemoteAgent(this.#client, name);
    await agent.budget();
    return agent;
  }

  async status(): Promise<{ agents: BudgetStatus[] }> {
    return { agents: (await this.#client.all<BudgetStatus>("/budgets")).map(plainBudget) };
  }

  async holds(): Promise<HoldStatus[]> {
    const holds = await this.#client.all<HoldStatus & { can_settle: boolean }>("/holds");
    return holds.map(({ can_settle: _canSettle, ...hold }) => hold);
  }

  settleHold(id: string, amount: string, note?: string): Promise<DescribedReceipt> {
    return this.#record(`/holds/${encodeURIComponent(id)}/settle`, { amount, note });
  }

  correct(receiptId: string, amount: string, note?: string): Promise<DescribedReceipt> {
    return this.#record(`/receipts/${encodeURIComponent(receiptId)}/correct`, { amount, note });
  }

  topUp(agent: string, amount: string, note?: string): Promise<DescribedReceipt> {
    return this.#record("/top-up", { agent, amount, note });
  }

  token(agent: string): Promise<string> {
    return this.#issue("/keys", { agent });
  }

  async partnerCapability(agent: string): Promise<Capability> {
    return (await this.#client.post<{ capability: Capability }>("/partner-capabilities", { agent })).capability;
  }

  toolToken(server: string): Promise<string> {
    return this.#issue("/tool-tokens", { server });
  }

  controlToken(): Promise<string> {
    return this.#issue("/control-tokens");
  }

  revokeToolTokens(server: string): Promise<DescribedReceipt> {
    return this.#record("/tool-tokens/revoke", { server });
  }

  revokeControlTokens(): Promise<DescribedReceipt> {
    return this.#record("/control-tokens/revoke");
  }

  delegate(parent: string, { perCall, expiresIn, maxCalls, ...terms }: ChildTerms): Promise<Child> {
    const renamed = { per_call: perCall, expires_in: expiresIn, max_calls: maxCalls };
    return this.#client.post("/delegate", { parent, ...terms, ...renamed });
  }

  approvals(): Promise<ApprovalStatus[]> {
    return this.#client.all("/approvals");
  }

  approve(id: string): Promise<DescribedReceipt> {
    return this.#record(`/approvals/${encodeURIComponent(id)}/approve`);
  }

  deny(id: string): Promise<DescribedReceipt> {
    return this.#record(`/approvals/${encodeURIComponent(id)}/deny`);
  }

  revoke(agent: string): Promise<DescribedReceipt> {
    return this.#record("/revoke", { agent });
  }

  freeze(agent?: string): Promise<DescribedReceipt> {
    return this.#record("/freeze", { agent });
  }

  unfreeze(agent?: string): Promise<DescribedReceipt> {
    return this.#record("/unfreeze", { agent });
  }

  /** There is nothing to release. It lets one program use either kind of project. */
  async close(): Promise<void> {}

  async #issue(path: string, body?: object): Promise<string> {
    return (await this.#client.post<{ key: string }>(path, body)).key;
  }

  async #record(path: string, body?: object): Promise<DescribedReceipt> {
    const { receipt } = await this.#client.post<{ receipt: Receipt }>(path, body);
    return withDescribe(receipt, this.#pinned ?? receipt.kernel_key);
  }
}
