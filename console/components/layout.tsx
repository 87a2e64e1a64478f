import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Live } from "../live.js";
import { Icon, type IconName } from "./icon.js";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

interface Parent {
  children?: ComponentChildren;
}

interface HeaderProps extends Parent {
  title: string;
  /** One sentence on what the page shows. */
  lead?: ComponentChildren;
  back?: { href: string; label: string };
}

/** Its children are the page's actions. */
export function PageHeader({ title, lead, back, children }: HeaderProps) {
  useEffect(() => {
    document.title = `${title} · Chio`;
  }, [title]);
  return (
    <header class="page-header">
      <div>
        {back && (
          <a class="back" href={back.href}>
            <Icon name="chevron" />
            {back.label}
          </a>
        )}
        <h1>{title}</h1>
        {lead && <p class="lead">{lead}</p>}
      </div>
      {children && <div class="actions">{children}</div>}
    </header>
  );
}

/** A table or an empty state fills it to the edges. Anything else is padded. */
export function Card({ title, aside, children }: Parent & { title?: string; aside?: ComponentChildren }) {
  return (
    <section class="card" aria-label={title}>
      {title && (
        <header>
          <h2>{title}</h2>
          {aside}
        </header>
      )}
      {children}
    </section>
  );
}

export function Stats({ children }: Parent) {
  return <dl class="stats">{children}</dl>;
}

export function Stat({ label, hint, children }: Parent & { label: string; hint?: ComponentChildren }) {
  return (
    <div class="stat">
      <dt>{label}</dt>
      <dd class="figure">{children}</dd>
      {hint && <dd class="hint">{hint}</dd>}
    </div>
  );
}

/** Labelled values. One that is missing is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  const given = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl class="facts">
      {given.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Badge({ tone = "plain", children }: Parent & { tone?: Tone }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone = "info", action, children }: Parent & { tone?: Tone; action?: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon name={tone === "good" ? "check" : "alert"} />
      <p>{children}</p>
      {action}
    </div>
  );
}

/** Say what would appear here, and how to make it happen. */
export function Empty({ icon, title, children }: Parent & { icon: IconName; title: string }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h3>{title}</h3>
      <p>{children}</p>
    </div>
  );
}

/** Shows data once it is there, and until then that it is loading or why it is not. */
export function Loaded<Data>({ live, children }: { live: Live<Data>; children(data: Data): ComponentChildren }) {
  if (live.data !== undefined) {
    return (
      <>
        {/* The shell says when the gateway is out of reach, once for the whole page. */}
        {live.error?.status ? <Notice tone="bad">This may be out of date. {live.error.message}</Notice> : null}
        {children(live.data)}
      </>
    );
  }
  if (!live.error) return <div class="loading" role="status" aria-label="Loading" />;
  return (
    <div class="empty bad" role="alert">
      <Icon name="alert" />
      <h3>This could not be shown</h3>
      <p>{live.error.message}</p>
    </div>
  );
}
