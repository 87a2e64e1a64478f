import { isObject } from "../../core/json.js";
import { isSignedByBoth, type Rotation } from "../../receipts/rotation.js";
import type { Facts } from "./examine.js";
import type { Report } from "./findings.js";

/**
 * Follows the ledger's key through its handovers, from any one key of the chain. A key is admitted by its place
 * in the log and not by timestamps, so a retired key admits nothing later, whatever date it writes.
 */
export class KeyChain {
  /** The key that is to sign the next receipt. */
  current: string | undefined;
  readonly #trusted: string;
  readonly #report: Report;
  /** Until the trusted key appears, the chain is only the export's own claim. */
  #isTied = false;

  constructor(trusted: string, report: Report) {
    this.#trusted = trusted;
    this.#report = report;
  }

  admits({ key, shortId, event }: Facts, line: number): boolean {
    if (this.current === undefined) this.#moveTo(key);
    if (key !== this.current && key === this.#trusted && !this.#isTied) {
      this.#report(
        "SignerNotAdmitted",
        `no handover ties ${this.current}, which signed before this line, to the key given`,
        line,
      );
      this.#moveTo(key);
    }
    if (key !== this.current) {
      this.#report(
        "SignerNotAdmitted",
        `${shortId} is signed by ${key}, which is not the ledger's key at this point`,
        line,
      );
      return false;
    }
    if (event?.type !== "key_rotated") return true;
    const rotation = event.rotation as Rotation;
    if (isObject(rotation) && rotation.previous_key === key && isSignedByBoth(rotation))
      this.#moveTo(rotation.next_key);
    else this.#report("SignerNotAdmitted", `the handover in ${shortId} is not signed by both keys`, line);
    return true;
  }

  finish(): void {
    if (!this.#isTied)
      this.#report("SignerNotAdmitted", "the key given signed none of this export, and no handover names it");
  }

  #moveTo(key: string): void {
    this.current = key;
    this.#isTied ||= key === this.#trusted;
  }
}
