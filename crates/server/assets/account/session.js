// Keeps a window signed in, so that what was typed in it outlasts the end of a sign-in.

import { me, signedIn } from "../lib/access.js";
import { Refusal, send, session } from "../lib/api.js";
import { ask } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { field } from "../ui/forms.js";

/** @type {Promise<boolean> | null} Requests that are refused together share one dialog. */
let asking = null;

export function keepSignedIn() {
  session.recover = recover;
  // A page that cannot ask now will find out with its next request.
  addEventListener("focus", () => followOtherWindows().catch(() => {}));
}

/** @param {Refusal} refusal */
async function recover({ code }) {
  if (code === "FORBIDDEN") return adoptSignIn();
  if (code !== "UNAUTHENTICATED") return false;
  if ((await adoptSignIn()) || (await (asking ??= askForPassword().finally(() => (asking = null))))) return true;
  throw new Refusal("Your sign-in has ended. Try again, and give your password.", 401);
}

/** @returns {Promise<Me | null>} */
const whoIsSignedIn = async () => (await send("GET", "/auth/session")).me;

/** Says whether the same person has a newer sign-in than this window knew of. */
async function adoptSignIn() {
  const now = await whoIsSignedIn();
  if (!now || now.email !== me.email || now.csrfToken === me.csrfToken) return false;
  signedIn(now);
  return true;
}

async function followOtherWindows() {
  const now = await whoIsSignedIn();
  if (!now) return;
  if (now.email === me.email) signedIn(now);
  else location.assign("/");
}

function askForPassword() {
  const values = { email: me.email };
  const action = async () => {
    await send("POST", "/auth/login", values);
    signedIn(await send("GET", "/auth/me"));
  };
  return ask(
    { title: "Your sign-in has ended", submit: "Sign in", action },
    h("p", {}, `Sign in again as ${me.email} to go on. What you typed is still here.`),
    field(values, "password", "Password", { kind: "password", required: true, autocomplete: "current-password" }),
  );
}

export async function signOut() {
  const now = await whoIsSignedIn();
  if (now) {
    signedIn(now);
    await send("POST", "/auth/logout", {});
  }
  location.assign("/");
}
