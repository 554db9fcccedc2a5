// Fetching suggestions, and choosing those to show.

import { get, latestOnly } from "./api.js";
import { clamp, iou } from "./boxes.js";
import { $, counted, numeral, percent, say } from "./dom.js";
import { state, update, watch } from "./state.js";
import { visibleRegion } from "./viewport.js";

const SAME_OBJECT = 0.5; // IoU
const SETTLE_MS = 300;
const LIGHTS = {
  starting: ["busy", "Starting"],
  learning: ["busy", "Learning"],
  ready: ["good", "Up to date"],
  failed: ["bad", "Stopped"],
};

let timer;
let cached = {};
let leastBeforeReview = null;

const fetchSuggestions = latestOnly(async () => {
  const { number, image } = state;
  if (!image || state.inReview) return;
  const [x0, y0, x1, y1] = visibleRegion();
  const middle = [x0 + x1, y0 + y1].map((sum) => Math.round(sum / 2)).join("/");
  const answer = await get(`pictures/${number}/suggestions/${middle}`).catch(() => null);
  if (answer && image === state.image) update({ suggested: answer.boxes, searched: answer.window });
});

/** The suggestions that are not yet answered, most confident first. */
export function unanswered() {
  const { labels, suggested } = state;
  if (!labels || labels.complete) return [];
  if (cached.labels !== labels || cached.suggested !== suggested) {
    const taken = [...labels.boxes.map((box) => box.corners), ...labels.dismissed];
    const isFree = (box) => taken.every((corners) => iou(box.corners, corners) < SAME_OBJECT);
    cached = { labels, suggested, free: suggested.filter(isFree) };
  }
  return cached.free;
}

export const shown = () => unanswered().filter((box) => box.confidence >= state.least);

/** A review begins with all that the model counted. */
function adaptToReview() {
  const least = leastBeforeReview ?? state.least;
  leastBeforeReview = state.inReview ? least : null;
  update({ least: state.inReview ? 0 : least });
}

/** Show one more suggestion, or with −1 one fewer. */
export function showMore(by) {
  const all = unanswered();
  const count = shown().length;
  if (by > 0 && count < all.length) update({ least: all[count].confidence });
  if (by < 0 && count) update({ least: clamp(all[count - 1].confidence + 1e-9, 0, 1) });
}

$("#amount").addEventListener("input", (event) => update({ least: 1 - event.target.value }));

watch(["image", "rounds"], fetchSuggestions);
watch(["view"], () => {
  clearTimeout(timer);
  if (state.searched) timer = setTimeout(fetchSuggestions, SETTLE_MS);
});
watch(["inReview"], adaptToReview);

watch(["labels", "suggested", "least"], () => {
  const count = shown().length;
  const all = unanswered().length;
  $("#amount").value = 1 - state.least;
  $("#amount").title = `At least ${percent(state.least)} sure`;
  $("#amount-facts").textContent = all ? `${numeral(count)} of ${numeral(all)} shown` : "";
  $("#accept").disabled = !count;
  say("#accept span", count ? `Accept ${counted(count, "suggestion")}` : "Nothing to accept");
});

watch(["learner", "rounds", "training"], () => {
  let [light, words] = LIGHTS[state.learner.state];
  if (state.learner.state === "ready" && !state.rounds) [light, words] = ["", "Waiting for boxes"];
  if (state.training.state === "running") [light, words] = ["", "Paused"];
  $("#learner").dataset.light = light;
  say("#learner", words);
  say("#learner-problem", state.learner.problem);
});
