// What lies under the pointer.

import { boxAt, holds } from "./boxes.js";
import { state } from "./state.js";
import { shown } from "./suggestions.js";

const REACH = 6; // pixels of the screen

/** The box or suggestion under the pointer. */
export function hovered() {
  const { labels, pointer, view } = state;
  if (!labels || !pointer) return null;
  const boxes = [...labels.boxes, ...shown()];
  return boxAt(boxes, pointer, 0) ?? boxAt(boxes, pointer, REACH / view.scale);
}

/** The selected box's edges at the pointer, by their place in its corners. None inside it. */
export function grip() {
  const { selected, pointer, view } = state;
  const reach = REACH / view.scale;
  if (!selected || !pointer || !holds(selected.corners, pointer, reach)) return null;
  return [0, 1].flatMap((axis) => {
    const [low, high] = [selected.corners[axis], selected.corners[axis + 2]];
    const inward = Math.min(reach, (high - low) / 4); // A small box keeps a middle to move it by.
    if (pointer[axis] < low + inward) return [axis];
    return pointer[axis] > high - inward ? [axis + 2] : [];
  });
}
