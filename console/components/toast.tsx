import { linkTo } from "../router.js";
import { Store, useStore } from "../store.js";
import { Icon } from "./icon.js";

const SHOWN_MS = 8000;

const latest = new Store<{ message: string; receiptId?: string } | undefined>(undefined);

/** Confirms an action, and leads to its signed record. */
export function announce(message: string, receiptId?: string): void {
  const toast = { message, receiptId };
  latest.set(toast);
  setTimeout(() => latest.value === toast && latest.set(undefined), SHOWN_MS);
}

export function Toasts() {
  const toast = useStore(latest);
  return (
    <div class="toasts" role="status">
      {toast && (
        <p class="toast">
          <Icon name="check" />
          <span>{toast.message}</span>
          {toast.receiptId && <a href={linkTo("receipts", toast.receiptId)}>Signed record</a>}
        </p>
      )}
    </div>
  );
}
