import { render } from "preact";
import { messageOf } from "../src/core/errors.js";
import { ApiError, session, signIn, signInNotice } from "./api.js";
import { Shell } from "./shell.js";
import { SignIn } from "./sign-in.js";
import { useStore } from "./store.js";

const SPENT_LINK = "That link has been used or has expired. Sign in with a control token instead.";

function App() {
  return useStore(session) ? <Shell /> : <SignIn />;
}

/** Takes the code out of the address before anything else, so that it stays out of the history. */
async function followSignInLink(): Promise<void> {
  const [, code] = /^#sign-in=([\w-]+)/.exec(location.hash) ?? [];
  if (code === undefined) return;
  history.replaceState(null, "", "#/");
  await signIn(code).catch((error) => {
    signInNotice.set(error instanceof ApiError && error.status === 401 ? SPENT_LINK : messageOf(error));
  });
}

addEventListener("hashchange", followSignInLink);
await followSignInLink();
render(<App />, document.getElementById("app") ?? document.body);
