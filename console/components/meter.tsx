/** Parts of a whole, side by side. The figures are always given in text too, so this is hidden from screen readers. */
export function Meter({ spent, held = "0", of }: { spent: string; held?: string; of: string }) {
  const whole = Math.max(Number(of), Number(spent) + Number(held));
  const part = (kind: string, amount: string) =>
    Number(amount) > 0 && <span class={kind} style={{ width: `${(100 * Number(amount)) / whole}%` }} />;
  return (
    <div class="meter" aria-hidden="true">
      {part("spent", spent)}
      {part("held", held)}
    </div>
  );
}

/** What the colours mean, by their class names. */
export function Legend({ of }: { of: Record<string, string> }) {
  return (
    <ul class="legend">
      {Object.entries(of).map(([kind, label]) => (
        <li key={kind}>
          <span class={`swatch ${kind}`} />
          {label}
        </li>
      ))}
    </ul>
  );
}
