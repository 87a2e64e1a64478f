import { linkTo } from "../router.js";

/** An exact decimal. Places beyond the cents are kept, but fainter, so that a column can be read at a glance. */
export function Money({ amount, currency = "USD" }: { amount: string; currency?: string }) {
  const [, sign, whole = "", cents = "", rest] = /^(-?)(\d+)(\.\d{0,2})?(\d*)$/.exec(amount) ?? [];
  const grouped = whole.replace(/\B(?=(\d{3})+$)/g, ",");
  return (
    <span class="money">
      {`${sign && "−"}${currency === "USD" ? "$" : `${currency} `}${grouped}${cents}`}
      {rest && <span class={whole + cents === "0.00" ? undefined : "fine"}>{rest}</span>}
    </span>
  );
}

/** Below this, cents would say nothing. */
const SMALL = 0.01;

/** To the cent, for totals that are read side by side. The exact amount is a hover away. */
export function Rounded({ amount }: { amount: string }) {
  const dollars = Number(amount);
  return (
    <span title={`USD ${amount}`}>
      <Money amount={Math.abs(dollars) < SMALL ? amount : dollars.toFixed(2)} />
    </span>
  );
}

const RELATIVE = new Intl.RelativeTimeFormat("en");
const ABSOLUTE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
const UNITS = [
  ["year", 31_536_000],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;

/** `at` is an ISO 8601 time or Unix seconds. It shows as `5 minutes ago` unless `exact`. */
export function Time({ at, exact }: { at: string | number; exact?: boolean }) {
  const date = new Date(typeof at === "number" ? at * 1000 : at);
  const seconds = (date.getTime() - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= 2 * size) ?? [];
  const relative = unit && size ? RELATIVE.format(Math.round(seconds / size), unit) : "just now";
  return (
    <time dateTime={date.toISOString()} title={ABSOLUTE.format(date)}>
      {exact ? ABSOLUTE.format(date) : relative}
    </time>
  );
}

/** A long id or key, shortened. */
export function Id({ id }: { id: string }) {
  return <code title={id}>{id.length <= 24 ? id : `${id.slice(0, 13)}…${id.slice(-4)}`}</code>;
}

/** Takes a receipt's id, or its call's hold or request id. */
export function ReceiptLink({ id }: { id: string }) {
  return (
    <a href={linkTo("receipts", id)}>
      <Id id={id} />
    </a>
  );
}

export function AgentLink({ name }: { name: string }) {
  return <a href={linkTo("budgets", name)}>{name}</a>;
}

export function Json({ value }: { value: unknown }) {
  return <pre>{JSON.stringify(value, null, 2)}</pre>;
}

export function countOf(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
