import { messageOf } from "../src/core/errors.js";
import { ApiError, signIn, signInNotice } from "./api.js";
import { Field, Notice } from "./kit.js";
import { useStore } from "./store.js";

const NOT_A_TOKEN = "That is not a control token of this gateway. An agent's key does not open the console.";

export function SignIn() {
  const notice = useStore(signInNotice);
  return (
    <main class="sign-in">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          submit(String(new FormData(event.currentTarget).get("token")).trim());
        }}
      >
        <img src="console/icon.svg" alt="" width={40} height={40} />
        <h1>Sign in to Chio</h1>
        <p class="muted">
          Open the link that <code>chio serve</code> printed, or paste a token from <code>chio token --control</code>.
        </p>
        {notice && <Notice tone="bad">{notice}</Notice>}
        <Field name="token" label="Control token" kind="secret" hint="The browser keeps a session, not the token." />
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}

async function submit(token: string): Promise<void> {
  if (!/^[\w-]+$/.test(token)) return signInNotice.set(NOT_A_TOKEN);
  await signIn(token).catch((error) => {
    signInNotice.set(error instanceof ApiError && error.status === 401 ? NOT_A_TOKEN : messageOf(error));
  });
}
