// Everything that a key or a button does.

import { shifted } from "./boxes.js";
import { chooseClass } from "./classes.js";
import { finish, toggleComplete } from "./completion.js";
import { $ } from "./dom.js";
import { accept, discard, replaceBox } from "./edits.js";
import { showHelp } from "./help.js";
import { redo, undo } from "./history.js";
import { openNext, step } from "./navigation.js";
import { cancelGesture } from "./pointer.js";
import { showResults } from "./results.js";
import { state, update } from "./state.js";
import { showMore, shown } from "./suggestions.js";
import { hovered } from "./targets.js";
import { showTraining } from "./training.js";
import { fit, zoom } from "./viewport.js";

const ZOOM_STEP = 1.5;

const COMMANDS = {
  acceptAll: () => accept(shown()),
  discard: () => discard(state.selected ?? hovered()),
  more: () => showMore(1),
  fewer: () => showMore(-1),
  next: openNext,
  previous: () => step(-1),
  following: () => step(1),
  zoomIn: () => zoom(ZOOM_STEP),
  zoomOut: () => zoom(1 / ZOOM_STEP),
  hide: () => $("#stage").classList.add("bare"),
  deselect: () => (cancelGesture(), update({ selected: null })),
  close: () => $("dialog[open]").close(),
  help: showHelp,
  train: showTraining,
  results: showResults,
  ...{ finish, toggleComplete, undo, redo, fit },
};

const KEYS = {
  ...{ a: "acceptAll", delete: "discard", backspace: "discard", x: "discard", "]": "more", "[": "fewer" },
  ...{ enter: "finish", c: "toggleComplete", n: "next", arrowleft: "previous", arrowright: "following" },
  ...{ "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "fit", h: "hide", escape: "deselect" },
  ...{ "?": "help", t: "train", r: "results" },
};
const MAY_REPEAT = ["more", "fewer", "previous", "following", "zoomIn", "zoomOut"];
const NUDGES = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

function actionFor({ key: typed, ctrlKey, metaKey, altKey, shiftKey, repeat }) {
  const [key, { selected, labels }] = [typed.toLowerCase(), state];
  // Many keyboards type brackets with Option, or with AltGr, which Windows reports as Ctrl and Alt.
  if (metaKey || (ctrlKey && !altKey)) return { z: shiftKey ? redo : undo, y: redo }[key];
  if (altKey && !"[]".includes(key)) return null;
  if (/^[1-9]$/.test(key)) return () => chooseClass(key - 1);
  if (selected && key in NUDGES) {
    return () => replaceBox(selected, { corners: shifted(selected.corners, NUDGES[key], labels.size) });
  }
  return repeat && !MAY_REPEAT.includes(KEYS[key]) ? null : COMMANDS[KEYS[key]];
}

/** Whether a key is for the control that has the focus. */
function isTaken({ key, target }) {
  if (target.matches("input:not([type])") || target.closest("dialog") || $("dialog[open]")) return true;
  if (key === "Enter") return target.matches("button, a");
  return key.startsWith("Arrow") && target.matches("[type=range]");
}

addEventListener("keydown", (event) => {
  const action = !isTaken(event) && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});

for (const type of ["keyup", "blur"]) addEventListener(type, () => $("#stage").classList.remove("bare"));

addEventListener("click", ({ target, detail }) => {
  // After a click, Enter and Space are for the picture again, and not for the control.
  if (detail && !document.activeElement.matches("input:not([type]), dialog *")) document.activeElement.blur();
  COMMANDS[target.closest("[data-do]")?.dataset.do]?.();
});
