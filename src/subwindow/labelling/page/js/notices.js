// Telling the user, and asking.

import { $, html, say } from "./dom.js";

const TOAST_MS = 6000;
let timer;

export function toast(text) {
  say("#toast", text);
  clearTimeout(timer);
  timer = setTimeout(() => say("#toast", null), TOAST_MS);
}

/** Resolves to the answer that was chosen, or to "" on Escape. The last one is the default. */
export function ask(title, text, answers) {
  const dialog = $("#question");
  const buttons = Object.entries(answers).map(([value, words]) =>
    html("button", { onclick: () => dialog.close(value) }, words),
  );
  buttons.at(-1).className = "primary";
  say("#question h1", title);
  say("#question p", text);
  $("#question .actions").replaceChildren(...buttons);
  dialog.returnValue = "";
  dialog.showModal();
  buttons.at(-1).focus();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}
