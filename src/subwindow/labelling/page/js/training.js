// The dialog that starts a training, and follows it.

import { post } from "./api.js";
import { $, counted, html, percent, say } from "./dom.js";
import { toast } from "./notices.js";
import { saved } from "./outbox.js";
import { showResults } from "./results.js";
import { state, watch } from "./state.js";
import { refresh } from "./status.js";

const ENOUGH_COMPLETE = 5; // Fewer hardly tell the model where to set its thresholds.
const dialog = $("#training");
let earlier = "idle";

export function showTraining() {
  dialog.showModal();
  $(state.training.state === "running" ? "#leave" : "#start").focus();
}

function plan(tallies) {
  const complete = tallies.filter((each) => each.complete).length;
  const started = tallies.filter((each) => each.count && !each.complete).length;
  const labelled = `${counted(complete, "picture is", "pictures are")} complete`;
  return [
    `This trains the full model on your labels, and runs it on ${counted(state.names.length, "picture")}.`,
    "Training takes a few minutes.",
    started ? `${labelled}, and ${started} started.` : `${labelled}.`,
    complete < ENOUGH_COMPLETE ? "Counts will be rough until you complete more." : "",
  ].join(" ");
}

function stage([name, done, total], place, stages) {
  if (place < stages.length - 1) return html("li", {}, name);
  const share = total ? done / total : 0;
  return html("li", {}, name, html("span", {}, percent(share)), html("progress", { value: share }));
}

watch(["training", "tallies", "names"], () => {
  const { state: now, stages, problem, hasResults } = state.training;
  const isRunning = now === "running";
  const tallies = [...state.tallies.values()];
  const imported = tallies.filter((each) => each.imported && each.complete).length;
  const hasBoxes = tallies.some((each) => each.count);
  say("#train", isRunning ? "Training…" : "Train and count");
  $("#show-results").hidden = !hasResults;
  say("#training-plan", !isRunning && (hasBoxes ? plan(tallies) : "Draw some boxes first."));
  say("#training-problem", problem);
  say("#trust span", `Every object has a box in the ${counted(imported, "picture")} labelled elsewhere`);
  say("#leave", isRunning ? "Keep labelling" : "Cancel");
  $("#trust").hidden = isRunning || !imported;
  $("#stop").hidden = $("#stages").hidden = !isRunning;
  $("#start").hidden = $("#scale").hidden = isRunning || !hasBoxes;
  $("#stages").replaceChildren(...(stages.length ? stages : [["Starting"]]).map(stage));
});

watch(["training"], () => {
  const { state: now, problem } = state.training;
  if (now === "done" && earlier !== now && dialog.open) {
    dialog.close();
    showResults();
  } else if (earlier === "running" && !dialog.open) {
    if (now === "done") toast("The counts are ready, under Results.");
    if (now === "failed") toast(`Training failed: ${problem}`);
  }
  earlier = now;
});

$("#start").addEventListener("click", async () => {
  await saved();
  const [trust, scale] = [$("#trust input").checked, $("#scale input").value.trim()];
  await post("training/start", { trust_imported: trust, pixel_size: scale }).then(refresh, (error) => {
    say("#training-problem", error.message);
  });
});
$("#stop").addEventListener("click", async ({ target }) => {
  Object.assign(target, { textContent: "Stopping…", disabled: true });
  await post("training/cancel");
  Object.assign(target, { textContent: "Stop", disabled: false });
});
