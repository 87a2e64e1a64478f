import { useId, useRef, useState } from "preact/hooks";

interface FieldProps {
  name: string;
  label: string;
  hint?: string;
  placeholder?: string;
  optional?: boolean;
  kind?: "money" | "secret" | "lines";
}

export function Field({ name, label, hint, placeholder, optional, kind }: FieldProps) {
  const id = useId();
  const shared = { id, name, placeholder, required: !optional, "aria-describedby": hint && `${id}-hint` };
  return (
    <div class="field">
      <label for={id}>
        {label}
        {optional && <span class="muted"> (optional)</span>}
      </label>
      {kind === "lines" && <textarea {...shared} rows={5} spellcheck={false} />}
      {kind === "secret" && <input {...shared} type="password" autocomplete="off" />}
      {kind === undefined && <input {...shared} type="text" autocomplete="off" />}
      {kind === "money" && (
        <div class="prefixed">
          <span aria-hidden="true">USD</span>
          <input {...shared} type="text" inputMode="decimal" autocomplete="off" />
        </div>
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** A money field shows its currency, so a bare number is in that one. The gateway judges the rest. */
export function typedMoney(typed = ""): string {
  return /[a-z$]/i.test(typed) ? typed : `USD ${typed}`;
}

interface ChoiceProps {
  label: string;
  value: string;
  /** What each value is called. */
  options: Record<string, string>;
  onChange(value: string): void;
}

/** A few choices, all in view. */
export function Segments({ label, value, options, onChange }: ChoiceProps) {
  return (
    <fieldset class="segments" aria-label={label}>
      {Object.entries(options).map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

export function Select({ label, value, options, onChange }: ChoiceProps) {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {Object.entries(options).map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

const TYPING_PAUSE_MS = 250;

/** Reports its text once typing pauses. */
export function Search({ label, value, onChange }: Omit<ChoiceProps, "options">) {
  const [draft, setDraft] = useState<string>();
  const timer = useRef<number | undefined>(undefined);
  const type = (input: HTMLInputElement) => {
    setDraft(input.value);
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => {
      if (input.isConnected) onChange(input.value);
      setDraft(undefined);
    }, TYPING_PAUSE_MS);
  };
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={draft ?? value}
      spellcheck={false}
      onInput={(event) => type(event.currentTarget)}
    />
  );
}

/** Text to take away. Browsers offer a clipboard only over HTTPS or on localhost, so a click also selects it. */
export function Copyable({ text }: { text: string }) {
  const [isCopied, setCopied] = useState(false);
  return (
    <div class="copyable">
      <code>{text}</code>
      {isSecureContext && (
        <button type="button" onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}>
          {isCopied ? "Copied" : "Copy"}
        </button>
      )}
    </div>
  );
}
