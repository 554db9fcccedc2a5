// Following the server: the learner, the training, and what other tabs do.

import { get } from "./api.js";
import { $, counted, say } from "./dom.js";
import { isOpening, reload } from "./navigation.js";
import { state, update } from "./state.js";

const POLL_MS = 250;
let since = 0;

export async function refresh() {
  const { revision, tallies, ...rest } = await get(`status/${since}`);
  if (revision < since) return;
  since = revision;
  if (isOpening()) delete rest.next;
  const isNews = ([key, value]) => JSON.stringify(value) !== JSON.stringify(state[key]);
  update(Object.fromEntries(Object.entries(rest).filter(isNews)));
  if (!tallies.length) return;
  const changed = new Map(
    tallies.map(([number, count, complete, imported]) => [number, { count, complete, imported }]),
  );
  update({ tallies: new Map([...state.tallies, ...changed]) });
  if (changed.has(state.number) && state.labels) reload();
}

export async function follow() {
  try {
    await refresh();
    $("#offline").close();
  } catch {
    const fate = state.unsaved
      ? `All your work is saved, but for the last ${counted(state.unsaved, "edit")}.`
      : "All your work is saved.";
    say("#offline p", `${fate} To go on, run “subwindow label” again and open its new address.`);
    if (!$("#offline").open) $("#offline").showModal();
  }
  setTimeout(follow, POLL_MS);
}
