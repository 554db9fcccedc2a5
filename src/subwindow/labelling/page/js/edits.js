// Changing the open picture's labels: on the screen, on disk, and in the history.

import { keyOf } from "./boxes.js";
import { record } from "./history.js";
import { open } from "./navigation.js";
import { send } from "./outbox.js";
import { state, update } from "./state.js";

const accepted = new Set(); // the keys of boxes that were suggestions

function updated(old, added, removed, key) {
  const gone = new Set([...added, ...removed].map(key));
  return [...old.filter((each) => !gone.has(key(each))), ...added];
}

function apply(change) {
  const { labels, number } = state;
  const { add, remove, dismiss, restore, complete = labels.complete } = change;
  const boxes = updated(labels.boxes, add, remove, keyOf);
  const dismissed = updated(labels.dismissed, dismiss, restore, String);
  update({ labels: { ...labels, boxes, dismissed, complete }, selected: null });
  send({ picture: number, ...change });
}

function edit({ add = [], remove = [], dismiss = [], complete }) {
  if (!state.labels) return;
  const picture = state.number;
  const change = { add, remove, dismiss, restore: [], complete };
  const inverse = { add: remove, remove: add, dismiss: [], restore: dismiss };
  if (complete !== undefined) inverse.complete = state.labels.complete;
  const replay = (step) => async () => {
    if (state.number !== picture) await open(picture);
    if (state.number === picture && state.labels) apply(step);
  };
  apply(change);
  record({ undo: replay(inverse), redo: replay(change) });
}

export const addBox = (box) => edit({ add: [box] });
export const setComplete = (complete) => edit({ complete });

export function replaceBox(old, changes) {
  const box = { ...old, ...changes };
  if (keyOf(box) !== keyOf(old)) edit({ add: [box], remove: [old] });
  update({ selected: box });
}

export function accept(suggestions) {
  const add = suggestions.map(({ label, corners }) => ({ label, corners }));
  for (const box of add) accepted.add(keyOf(box));
  if (add.length) edit({ add });
}

/** Delete a box or dismiss a suggestion. One that was accepted must not be suggested again. */
export function discard(box) {
  if (!box) return;
  if ("confidence" in box) edit({ dismiss: [box.corners] });
  else edit({ remove: [box], dismiss: accepted.has(keyOf(box)) ? [box.corners] : [] });
}
