// What the page says of its state: the header, the score, and a hint at what to do next.

import { $, counted, html, numeral, percent, say } from "./dom.js";
import { state, watch } from "./state.js";
import { shown, unanswered } from "./suggestions.js";

/** Keys are between braces. */
function hint() {
  const { labels, selected, rounds } = state;
  if (!labels) return state.number === null ? "Reading the labels that the folder has…" : "";
  if (selected) return "Drag the box or its edges. {1}–{9} set its class, and {Delete} removes it.";
  if (state.inReview && labels.complete) return "This picture now counts by its labels. {R} goes back to the results.";
  if (state.inReview && shown().length) return "The dashed boxes were counted. {A} accepts them; mend them, and press {C}.";
  if (labels.complete) return "This picture is complete. {Enter} opens the one that will teach most.";
  if (state.searched) return "Suggestions cover the white frame, which follows as you pan. {A} accepts them.";
  if (shown().length) return "{A} accepts the dashed boxes. A click accepts one; a right-click dismisses it.";
  if (!labels.boxes.length && !unanswered().length) return "Drag a tight box around an object. Scroll to zoom, and hold {Space} to pan.";
  if (state.learner.state === "starting") return "Keep drawing. Suggestions take longer to start the very first time.";
  if (!rounds && state.learner.state !== "failed") return "Draw a few more. Suggestions will follow in a moment.";
  const more = unanswered().length ? " or press {]} for a less certain suggestion" : "";
  return `Draw what is missing${more}. Press {Enter} once every object has a box.`;
}

watch(["number", "labels", "selected", "suggested", "searched", "least", "rounds", "learner"], () => {
  const parts = hint().split(/[{}]/);
  $("#hint").replaceChildren(...parts.map((text, i) => (i % 2 ? html("kbd", {}, text) : text)));
});

watch(["number", "labels", "problem"], () => {
  const { names, number, labels } = state;
  if (number === null) return;
  const place = `${numeral(number + 1)} of ${numeral(names.length)}`;
  say("#picture-name", names[number]);
  say("#picture-facts", labels ? `${place} · ${labels.size.join(" × ")}` : place);
  say("#remark", labels?.remark);
  say("#unreadable", state.problem);
});

watch(["unsaved"], () => {
  $("#saving").dataset.light = state.unsaved ? "busy" : "good";
  say("#saving", state.unsaved ? "Saving" : "Saved");
});

watch(["history"], () => {
  for (const [name, steps] of Object.entries(state.history)) $(`#${name}`).disabled = !steps;
});

watch(["score"], () => {
  const { pictures, objects, right, wrong } = state.score;
  const share = (part, whole) => (whole ? percent(part / whole) : "–");
  $("#score").hidden = !pictures;
  say("#score-found", share(right, objects));
  say("#score-right", share(right, right + wrong));
  const which = pictures === 1 ? "one complete picture" : `the last ${counted(pictures, "complete picture")}`;
  const basis = `On ${which}, before learning from ${pictures === 1 ? "it" : "them"}.`;
  say("#score-basis", pictures ? basis : "Measured on each picture that you complete, from the second on.");
});
