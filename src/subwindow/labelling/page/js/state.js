// All that the page knows. Values are replaced and never changed, and the parts watch them.

export const state = {
  names: [], // of the pictures, by number
  tallies: new Map(), // by number: {count, complete, imported}
  isReading: false, // the labels that the folder has; until then few pictures are tallied
  classes: [], // [name, number of boxes in all]
  chosenClass: null,
  learner: { state: "starting" },
  rounds: 0,
  score: { pictures: 0 },
  next: null, // the picture that should teach most
  training: { state: "idle", stages: [] },
  unsaved: 0,
  history: { undo: 0, redo: 0 },

  number: null, // of the open picture
  image: null,
  labels: null, // {size, boxes, complete, dismissed, remark}, unless it is unreadable
  problem: null,
  suggested: [],
  searched: null, // the corners of the part that they cover, in a picture too large for all of it
  inReview: false, // the suggestions are the trained model's
  least: 0.5, // confidence of the suggestions that are shown

  view: { scale: 1, x: 0, y: 0 }, // from the picture's pixels to the stage's
  pointer: null, // in the picture's pixels
  selected: null,
  draft: null, // the box that is being drawn, moved or resized
};

const watchers = [];
const due = new Set();

export function update(changes) {
  const keys = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const [watched, react] of watchers) {
    if (keys.some((key) => watched.includes(key))) schedule(react);
  }
}

/** Call `react` now, and after any of some keys has changed. */
export function watch(keys, react) {
  watchers.push([keys, react]);
  schedule(react);
}

function schedule(react) {
  if (due.has(react)) return;
  due.add(react);
  queueMicrotask(() => {
    due.delete(react);
    react();
  });
}
