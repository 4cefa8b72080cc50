// The pages for someone who is not signed in.

import { post } from "../lib/api.js";
import { query } from "../lib/router.js";
import { linkButton, messageOf } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { field, form } from "../ui/forms.js";

export const brand = () =>
  h("div", "brand", h("img", { src: "/assets/icon.svg", alt: "", width: 26, height: 26 }), "Evalgate");

/** @param {string} title @param {Child} about @param {Child} [content] */
function frame(title, about, content) {
  return h(
    "main",
    "entrance",
    h("div", "card stack", brand(), h("div", {}, h("h1", {}, title), h("p", "muted", about)), content),
  );
}

/** @param {boolean} needsOwner */
export function entrancePage(needsOwner) {
  const values = {};
  const signIn = form(
    "Sign in",
    () => post("/auth/login", values).then(() => location.reload()),
    field(values, "email", "Email", { kind: "email", required: true, autocomplete: "username" }),
    field(values, "password", "Password", { kind: "password", required: true, autocomplete: "current-password" }),
  );
  const setUp = [
    "This server has no owner yet. To become its owner, open the link that ",
    h("code", {}, "evalgate serve"),
    " printed.",
  ];
  return frame("Sign in", needsOwner ? setUp : "Test a change before it goes Live.", signIn);
}

export async function welcomePage() {
  const token = query().token ?? "";
  const enter = () => location.replace("/");
  try {
    const { purpose, email } = await post("/auth/link", { token });
    if (purpose === "signIn") {
      await post("/auth/enter", { token });
      enter();
      return frame("Signing in", "One moment.");
    }
    const [values, isSetUp] = [{ token }, purpose === "setup"];
    const hint = `At least 8 characters.${isSetUp ? "" : " If you have an account here already, give its password."}`;
    return frame(
      isSetUp ? "Set up Evalgate" : "Join your team",
      isSetUp
        ? "Create the owner's account. The owner may do everything, in every workspace."
        : `You are invited as ${email}.`,
      form(
        isSetUp ? "Create account" : "Join",
        () => post("/auth/accept", values).then(enter),
        field(values, "name", "Name", { autocomplete: "name" }),
        isSetUp && field(values, "email", "Email", { kind: "email", required: true, autocomplete: "username" }),
        field(values, "password", "Password", { kind: "password", required: true, autocomplete: "new-password", hint }),
      ),
    );
  } catch (error) {
    return frame("This link does not work", messageOf(error), linkButton("Go to sign-in", "/"));
  }
}
