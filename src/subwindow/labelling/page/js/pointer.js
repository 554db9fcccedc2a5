// The mouse, pen or finger on the picture: drawing, moving, resizing, choosing and panning.

import { shifted, tidy } from "./boxes.js";
import { currentClass } from "./classes.js";
import { $ } from "./dom.js";
import { accept, addBox, discard, replaceBox } from "./edits.js";
import { state, update, watch } from "./state.js";
import { grip, hovered } from "./targets.js";
import { pan, toPicture, zoom } from "./viewport.js";

const SLIP = 4; // pixels of the screen that a click may move, and that a box must span
const ZOOM_PER_PIXEL = 0.002; // of the wheel
const CURSORS = { "": "move", 0: "ew", 2: "ew", 1: "ns", 3: "ns", "0,1": "nwse", "2,3": "nwse" };

const stage = $("#stage");
let gesture = null;
let isSpaceDown = false;

function locate(event) {
  const { left, top } = stage.getBoundingClientRect();
  const place = [event.clientX - left, event.clientY - top];
  update({ pointer: toPicture(place) });
  return place;
}

function isBox({ corners: [x0, y0, x1, y1] }) {
  return Math.min(x1 - x0, y1 - y0) >= Math.max(1, SLIP / state.view.scale);
}

function drawing() {
  const [start, label] = [state.pointer, currentClass()];
  return {
    move() {
      const corners = tidy([...start, ...state.pointer], state.labels.size);
      update({ selected: null, draft: { label, corners } });
    },
    drop: () => state.draft && isBox(state.draft) && addBox(state.draft),
  };
}

function reshaping(edges) {
  const [start, box] = [state.pointer, state.selected];
  return {
    move() {
      const { size } = state.labels;
      const offset = state.pointer.map((value, axis) => value - start[axis]);
      const pulled = box.corners.map((edge, i) => edge + (edges.includes(i) ? offset[i % 2] : 0));
      const corners = edges.length ? tidy(pulled, size) : shifted(box.corners, offset, size);
      update({ draft: { ...box, corners } });
    },
    drop: () => state.draft && (!edges.length || isBox(state.draft)) && replaceBox(box, state.draft),
  };
}

function panning(last) {
  return {
    move(place) {
      pan(place[0] - last[0], place[1] - last[1]);
      last = place;
    },
    drop() {},
  };
}

function click(button, box) {
  if (button === 2) discard(box);
  else if (button === 0 && box && "confidence" in box) accept([box]);
  else if (button === 0) update({ selected: box });
}

export function cancelGesture() {
  gesture = null;
  update({ draft: null });
}

function showCursor() {
  const edges = grip();
  const direction = edges && (CURSORS[edges] ?? "nesw");
  const reshape = edges?.length ? `${direction}-resize` : direction;
  stage.style.cursor = isSpaceDown ? "grab" : (reshape ?? "crosshair");
}

stage.addEventListener("pointerdown", (event) => {
  if (!state.labels) return;
  stage.setPointerCapture(event.pointerId);
  const start = locate(event);
  const edges = grip();
  const isPan = event.button !== 0 || isSpaceDown;
  const kind = isPan ? panning(start) : edges ? reshaping(edges) : drawing();
  // The target is noted now, as new suggestions may arrive before the button is up.
  gesture = { ...kind, start, target: hovered(), hasMoved: false };
});

stage.addEventListener("pointermove", (event) => {
  const place = locate(event);
  if (!gesture) return;
  gesture.hasMoved ||= place.some((value, axis) => Math.abs(value - gesture.start[axis]) >= SLIP);
  if (gesture.hasMoved) gesture.move(place);
});

stage.addEventListener("pointerup", (event) => {
  if (gesture?.hasMoved) gesture.drop();
  else if (gesture && !isSpaceDown) click(event.button, gesture.target);
  cancelGesture();
});

stage.addEventListener("pointercancel", cancelGesture);
stage.addEventListener("pointerleave", () => update({ pointer: null }));
stage.addEventListener("contextmenu", (event) => event.preventDefault());

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.ctrlKey ? 4 : 1); // A pinch comes with Ctrl, in small steps.
  zoom(Math.exp(-pixels * ZOOM_PER_PIXEL), locate(event));
}, { passive: false });

for (const type of ["keydown", "keyup", "blur"]) {
  addEventListener(type, (event) => {
    if (event.key === " " || type === "blur") isSpaceDown = type === "keydown";
    showCursor();
  });
}

watch(["pointer", "selected"], () => gesture || showCursor());
watch(["image"], cancelGesture);
