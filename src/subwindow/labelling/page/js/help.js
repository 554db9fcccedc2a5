// The help, which also greets the user of a folder that has not been labelled here before.

import { editClass } from "./classes.js";
import { $, html } from "./dom.js";
import { state } from "./state.js";

const CONTROL = /Mac/.test(navigator.platform) ? "⌘" : "Ctrl";
const KEYS = [
  ["Draw a box", "drag"],
  ["Select a box, to move or resize it", "click"],
  ["Delete or dismiss", "right-click", "X", "Delete"],
  ["Accept one suggestion", "click"],
  ["Accept all that are shown", "A"],
  ["Fewer or more suggestions", "[", "]"],
  ["Choose the class", "1", "…", "9"],
  ["Nudge the selected box", "←", "↑", "↓", "→"],
  ["Undo, redo", `${CONTROL} Z`, `${CONTROL} Shift Z`],
  ["Complete, and open the most useful picture", "Enter"],
  ["Open that without completing", "N"],
  ["Complete or not", "C"],
  ["Previous or following picture", "←", "→"],
  ["Zoom", "scroll", "+", "−"],
  ["Pan", "right-drag", "Space + drag"],
  ["Show the whole picture", "0"],
  ["Hide the boxes, while held", "H"],
  ["Train and count; see the results", "T", "R"],
];

export function showHelp({ isGreeting = false } = {}) {
  $("#keys").hidden = isGreeting;
  $("#first-class").hidden = !isGreeting || state.classes.length > 0;
  $("#begin").textContent = isGreeting ? "Start labelling" : "Close";
  $("#help").showModal();
  $($("#first-class").hidden ? "#begin" : "#first-name").focus();
}

async function begin() {
  const name = $("#first-name").value.trim();
  $("#first-name").value = "";
  if (name) await editClass(null, name);
  $("#help").close();
}

$("#keys").append(
  ...KEYS.map(([what, ...keys]) =>
    html("p", {}, html("span", {}, what), ...keys.map((key) => (key === "…" ? key : html("kbd", {}, key)))),
  ),
);
$("#begin").addEventListener("click", begin);
$("#first-name").addEventListener("keydown", ({ key, isComposing }) => {
  if (key === "Enter" && !isComposing) begin();
});
