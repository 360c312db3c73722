// The access token: asked for when the API wants one, and kept until the tab closes.

import { h } from "./dom.js";
import { dialog } from "./parts.js";

const KEY = "asktell.token";
const signOut = /** @type {HTMLElement} */ (document.getElementById("sign-out"));

export const token = () => sessionStorage.getItem(KEY);

signOut.hidden = !token();
signOut.addEventListener("click", () => {
  sessionStorage.removeItem(KEY);
  location.reload();
});

/** @type {Promise<void> | undefined} */
let asking;

/** Resolves once the user has given a token. Requests that wait at the same time share one dialog. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const input = h("input", {
      type: "password",
      required: true,
      autocomplete: "off",
      pattern: "\\s*[!-~]+\\s*",
    });
    const form = h(
      "form",
      {
        method: "dialog",
        class: "stack",
        submit: () => sessionStorage.setItem(KEY, input.value.trim()),
      },
      token()
        ? h("p", { class: "notice bad", role: "alert" }, "That token was not accepted.")
        : h(
            "p",
            { class: "muted" },
            "This server needs a token. It is kept until you close the tab.",
          ),
      h("label", { class: "field" }, h("span", {}, "Token"), input),
      h("div", { class: "actions" }, h("button", { class: "primary" }, "Sign in")),
    );
    dialog("Sign in", form).addEventListener("close", () => {
      signOut.hidden = !token();
      asking = undefined;
      resolve();
    });
  });
  return asking;
}
