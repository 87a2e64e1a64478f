import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../src/core/errors.js";
import { Store, useStore } from "../store.js";
import { Notice } from "./layout.js";
import { announce } from "./toast.js";

interface ActionProps<Result> {
  label: string;
  /** The dialog's question, naming what it acts on. */
  title: string;
  tone?: "primary" | "danger";
  /** What will happen, and any fields. */
  children: ComponentChildren;
  /** Gets each field by its name. One that was left empty is undefined. */
  run(fields: Record<string, string | undefined>): Promise<Result>;
  /** What to announce afterwards. */
  done: string;
  /** For an answer that must be read, such as a new key. The dialog stays open to show it. */
  show?(result: Result): ComponentChildren;
}

/** Kept apart from its button, since live data may remove the button's row while the dialog is open. */
const opened = new Store<ActionProps<unknown> | undefined>(undefined);

/** A button that asks first, shows a refusal in place, and links to the signed record when it is done. */
export function Action<Result>(props: ActionProps<Result>) {
  return (
    <button type="button" class={props.tone} onClick={() => opened.set(props)}>
      {props.label}
    </button>
  );
}

export function ActionDialog() {
  const action = useStore(opened);
  return action ? <Dialog {...action} /> : null;
}

function Dialog({ label, title, tone, children, run, done, show }: ActionProps<unknown>) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [state, setState] = useState<{ isBusy?: boolean; problem?: string; result?: unknown }>({});
  useLayoutEffect(() => {
    dialog.current?.showModal();
    // If the session ends meanwhile, the question must not come back after the next sign-in.
    return () => opened.set(undefined);
  }, []);
  const close = () => dialog.current?.close();

  async function submit(form: HTMLFormElement) {
    const typed = [...new FormData(form)].map(([name, value]) => [name, String(value).trim() || undefined]);
    setState({ isBusy: true });
    try {
      const result = await run(Object.fromEntries(typed));
      announce(done, (result as { receipt?: { id: string } }).receipt?.id);
      if (show) setState({ result });
      else close();
    } catch (error) {
      setState({ problem: messageOf(error) });
    }
  }

  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onCancel={(event) => state.isBusy && event.preventDefault()}
      onClose={() => opened.set(undefined)}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!state.isBusy && !state.result) submit(event.currentTarget);
        }}
      >
        <h2 id={titleId}>{state.result ? done : title}</h2>
        {state.result ? show?.(state.result) : children}
        {state.problem && <Notice tone="bad">{state.problem}</Notice>}
        <div class="actions">
          <button type="button" disabled={state.isBusy} onClick={close}>
            {state.result ? "Close" : "Cancel"}
          </button>
          {!state.result && (
            <button type="submit" class={`primary ${tone ?? ""}`} aria-busy={state.isBusy}>
              {label}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
