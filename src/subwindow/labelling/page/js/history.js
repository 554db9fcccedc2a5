// Undo and redo, across pictures.

import { update } from "./state.js";

const done = [];
const undone = [];
let busy = Promise.resolve();

function publish() {
  update({ history: { undo: done.length, redo: undone.length } });
}

/** Note a step that was just taken, as its two functions. */
export function record(step) {
  done.push(step);
  undone.length = 0;
  publish();
}

export function forget() {
  done.length = undone.length = 0;
  publish();
}

function travel(from, to, direction) {
  const go = async () => {
    const step = from.pop();
    if (!step) return;
    to.push(step);
    publish();
    await step[direction]();
  };
  return (busy = busy.then(go, go)); // A step may have to open its picture first.
}

export const undo = () => travel(done, undone, "undo");
export const redo = () => travel(undone, done, "redo");
