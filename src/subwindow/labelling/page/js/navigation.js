// Opening pictures. The address's fragment is the open one, so Back and a reload work.

import { get, getImage, latestOnly, post } from "./api.js";
import { isSame } from "./boxes.js";
import { $ } from "./dom.js";
import { toast } from "./notices.js";
import { saved, sent } from "./outbox.js";
import { state, update, watch } from "./state.js";
import { refresh } from "./status.js";

let wanted = null; // the picture that is open, or on its way

/** Show a picture. With `reviewed`, those boxes of the trained model are its suggestions. */
export function open(number, reviewed = null) {
  wanted = number;
  if (fromAddress() !== number) {
    history[state.number === null ? "replaceState" : "pushState"](null, "", `#${number + 1}`);
  }
  $("#stage").classList.add("opening");
  return show(number, reviewed);
}

const show = latestOnly(async (number, reviewed) => {
  const loaded = await load(number);
  if (number !== wanted) return;
  $("#stage").classList.remove("opening");
  const suggestions = { suggested: reviewed ?? [], searched: null, inReview: Boolean(reviewed) };
  update({ number, ...loaded, ...suggestions, selected: null, draft: null });
});

async function load(number) {
  try {
    await saved();
    const [image, labels, { next }] = await Promise.all([
      getImage(`pictures/${number}/view`),
      get(`pictures/${number}/labels`),
      post(`pictures/${number}/visit`),
    ]);
    if (state.isReading) await refresh(); // for the classes of these labels
    return { image, labels, next, problem: null };
  } catch (error) {
    return { image: null, labels: null, problem: error.message };
  }
}

/** Take the open picture's labels from the disk, where another tab may have changed them. */
export async function reload() {
  const [number, before] = [state.number, sent];
  await saved();
  const labels = await get(`pictures/${number}/labels`);
  if (number !== state.number || !state.labels) return;
  if (sent !== before) return reload();
  update({ labels, selected: labels.boxes.find((box) => isSame(box, state.selected)) ?? null });
}

export function step(by) {
  if (wanted + by in state.names) open(wanted + by);
}

export const isOpening = () => wanted !== state.number;

/** Go to the picture that should teach most. */
export async function openNext() {
  const { next } = state.next === wanted ? await post(`pictures/${wanted}/visit`) : state;
  if (next !== null) await open(next);
  else toast("No other picture is left to complete.");
}

export function fromAddress() {
  const number = Number(location.hash.slice(1)) - 1;
  return number in state.names ? number : null;
}

const preload = latestOnly(async () => {
  for (const number of state.image ? [state.next, state.number + 1] : []) {
    if (number in state.names && !isOpening()) await getImage(`pictures/${number}/view`).catch(() => {});
  }
});

addEventListener("hashchange", () => fromAddress() !== null && open(fromAddress()));
addEventListener("refused", reload);
watch(["next", "image"], preload);
