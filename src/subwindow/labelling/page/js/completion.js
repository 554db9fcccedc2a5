// Saying that a picture is complete, which only the user does.

import { $, counted, say } from "./dom.js";
import { accept, setComplete } from "./edits.js";
import { isOpening, openNext } from "./navigation.js";
import { ask } from "./notices.js";
import { state, watch } from "./state.js";
import { shown } from "./suggestions.js";

const DOUBLE_PRESS_MS = 400;
let lastFinish = -Infinity;

/** Whether it was done. Objects without a box would be learned as background, so it asks first. */
async function complete() {
  const left = shown();
  if (left.length) {
    const answer = await ask(
      `${counted(left.length, "suggestion is", "suggestions are")} not accepted`,
      "In a complete picture, everything without a box is learned as background.",
      { back: "Go back", accept: "Accept and complete", leave: "Complete without" },
    );
    if (!answer || answer === "back") return false;
    if (answer === "accept") accept(left);
  }
  setComplete(true);
  return true;
}

export async function toggleComplete() {
  if (state.labels?.complete) setComplete(false);
  else if (state.labels) await complete();
  render();
}

/** Complete the picture, and go on. A second press must not complete the next one unseen. */
export async function finish() {
  const isDouble = performance.now() - lastFinish < DOUBLE_PRESS_MS && !state.labels?.boxes.length;
  if (isOpening() || isDouble) return;
  lastFinish = performance.now();
  if (!state.labels || state.labels.complete || (await complete())) await openNext();
}

function render() {
  const { labels } = state;
  const isOpen = Boolean(labels) && !labels.complete;
  Object.assign($("#complete"), { checked: Boolean(labels?.complete), disabled: !labels });
  const words = labels?.boxes.length || shown().length ? "Complete, and next" : "Nothing here, and next";
  say("#finish span", isOpen ? words : "Next picture");
  $("#skip").disabled = !isOpen;
}

$("#complete").addEventListener("change", toggleComplete);
watch(["labels", "suggested", "least"], render);
