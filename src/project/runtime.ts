import { withDeadline } from "../core/deadline.js";
import { BearerKeys } from "../kernel/bearer-keys.js";
import { Kernel } from "../kernel/kernel.js";
import type { Ledger } from "../ledger/ledger.js";
import { ModelGateway } from "../models/gateway/gateway.js";
import type { ConfigFile } from "./config/file.js";
import { LivePolicy } from "./live-policy.js";

/** Everything that makes calls. A process that only reads or administers the ledger never loads it. */
export class Runtime {
  readonly kernel: Kernel;
  readonly keys: BearerKeys;
  readonly models: ModelGateway;

  private constructor(
    ledger: Ledger,
    readonly policy: LivePolicy,
  ) {
    this.kernel = new Kernel(ledger, policy);
    this.keys = new BearerKeys(ledger);
    this.models = new ModelGateway(this.kernel, () => policy.models);
  }

  static async start(ledger: Ledger, file: ConfigFile): Promise<Runtime> {
    const policy = new LivePolicy(ledger, file);
    await policy.refresh();
    return new Runtime(ledger, policy);
  }

  /** Lets calls in flight finish for up to `drainMs`. The rest are broken off, and recorded as unknown. */
  async stop(drainMs: number): Promise<void> {
    await withDeadline(this.kernel.drain(), drainMs, () => {});
    await this.breakOff();
    await this.kernel.drain();
    await this.kernel.stop();
  }

  breakOff(): Promise<void> {
    this.kernel.cancelWaiting();
    return this.models.close();
  }
}
