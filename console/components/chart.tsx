import { useState } from "preact/hooks";
import { Rounded } from "./values.js";

export interface Bar {
  key: string;
  /** Under the bar, where there is room. */
  tick: string;
  title: string;
  /** `kind` is the class name of a colour. */
  parts: { kind: string; label: string; amount: string }[];
}

const TICKS = 8;
const GRIDLINES = 4;

/** Stacked bars of dollars. A pointer or the arrow keys choose a bar, whose exact figures are then shown and spoken. */
export function Chart({ bars, label }: { bars: Bar[]; label: string }) {
  const [chosen, choose] = useState<number>();
  const step = roundStep(Math.max(...bars.map(heightOf)) / GRIDLINES);
  const percent = (amount: number) => `${(100 * amount) / (step * GRIDLINES)}%`;
  const last = bars.length - 1;
  const tickEvery = Math.ceil(bars.length / TICKS);
  const shown = bars[chosen ?? -1];

  const onKeyDown = (event: KeyboardEvent) => {
    const from = chosen ?? last;
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    choose(Math.max(0, Math.min(last, to)));
  };

  return (
    <div class="chart">
      {Array.from({ length: GRIDLINES + 1 }, (_, line) => (
        <div key={line} class="gridline" style={{ bottom: percent(line * step) }} aria-hidden="true">
          <span>{AXIS.format(line * step)}</span>
        </div>
      ))}
      <div
        class="bars"
        role="slider"
        tabIndex={0}
        aria-label={label}
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={chosen ?? last}
        aria-valuetext={shown && [shown.title, ...shown.parts.map((it) => `${it.label} ${it.amount} USD`)].join(", ")}
        onKeyDown={onKeyDown}
        onFocus={() => choose(chosen ?? last)}
        onBlur={() => choose(undefined)}
        onMouseLeave={() => choose(undefined)}
      >
        {bars.map(({ key, tick, parts }, index) => (
          <div key={key} class={index === chosen ? "column chosen" : "column"} onPointerEnter={() => choose(index)}>
            {parts.map(({ kind, amount }) => (
              <div key={kind} class={`part ${kind}`} style={{ height: percent(Math.max(0, Number(amount))) }} />
            ))}
            {(last - index) % tickEvery === 0 && (
              <span class={(last - index) % (2 * tickEvery) === 0 ? "tick" : "tick minor"}>{tick}</span>
            )}
          </div>
        ))}
      </div>
      {shown && <Tip bar={shown} index={chosen ?? 0} count={bars.length} />}
    </div>
  );
}

/** It sits beside its bar, on the side with more room. */
function Tip({ bar, index, count }: { bar: Bar; index: number; count: number }) {
  const [side, barsBefore] = index < count / 2 ? ["left", index + 1] : ["right", count - index];
  return (
    <div class="tip" style={{ [side]: `min(${(100 * barsBefore) / count}%, 100% - 220px)` }} aria-hidden="true">
      <strong>{bar.title}</strong>
      {bar.parts.length === 0 && <p class="muted">Nothing was spent.</p>}
      {bar.parts.map(({ kind, label, amount }) => (
        <p key={kind}>
          <span class={`swatch ${kind}`} />
          {label}
          <Rounded amount={amount} />
        </p>
      ))}
    </div>
  );
}

const AXIS = new Intl.NumberFormat("en", {
  style: "currency",
  currency: "USD",
  notation: "compact",
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
  trailingZeroDisplay: "stripIfInteger",
});

function heightOf({ parts }: Bar): number {
  return parts.reduce((sum, { amount }) => sum + Math.max(0, Number(amount)), 0);
}

/** The next round number, and a cent at least. */
function roundStep(least: number): number {
  const power = 10 ** Math.max(-2, Math.floor(Math.log10(least)));
  return power * ([1, 2, 3, 4, 5, 6, 8].find((factor) => factor * power >= least) ?? 10);
}
