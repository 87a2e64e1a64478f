import type { Report } from "./findings.js";

interface Gap {
  first: number;
  last: number;
  /** The line of the receipt that follows it. */
  line?: number;
}

/** Follows the places that receipts were signed with. It remembers only the gaps, so a whole log costs no memory. */
export class Sequence {
  #next = 1;
  readonly #gaps: Gap[] = [];
  readonly #report: Report;

  constructor(report: Report) {
    this.#report = report;
  }

  /** Gives false for a place that has been taken already. */
  take(position: number, name: string, line: number): boolean {
    if (position >= this.#next) {
      if (position > this.#next) this.#gaps.push({ first: this.#next, last: position - 1, line });
      this.#next = position + 1;
      return true;
    }
    const at = this.#gaps.findLastIndex(({ first }) => first <= position);
    const gap = this.#gaps[at];
    if (!gap || position > gap.last) {
      this.#report("ReceiptDoubled", `${name} is number ${position} in the log, which has appeared already`, line);
      return false;
    }
    const rest = [
      { ...gap, last: position - 1 },
      { ...gap, first: position + 1 },
    ];
    this.#gaps.splice(at, 1, ...rest.filter(({ first, last }) => first <= last));
    this.#report(
      "ReceiptReordered",
      `${name} is number ${position} in the log, and belongs before line ${gap.line}`,
      line,
    );
    return true;
  }

  /** A damaged receipt that claims the next place is not missing as well. Any other claim of its is not believed. */
  excuse(position: number | undefined): void {
    if (position === this.#next) this.#next++;
  }

  finish(size: number): void {
    if (size >= this.#next) this.#gaps.push({ first: this.#next, last: size });
    for (const { first, last, line } of this.#gaps) {
      const which = first === last ? `receipt number ${first} is` : `receipts number ${first} to ${last} are`;
      const where = line ? "before this line" : "from the end. Take the checkpoint first, and then the export";
      this.#report("ReceiptMissing", `${which} missing ${where}`, line);
    }
  }
}
