// Drawing the boxes. Labels are solid and tinted, and suggestions dashed.

import { iou, isSame } from "./boxes.js";
import { inked } from "./classes.js";
import { $, html, percent, rect, svg } from "./dom.js";
import { state, watch } from "./state.js";
import { shown } from "./suggestions.js";
import { hovered } from "./targets.js";
import { toStage, visibleRegion } from "./viewport.js";

const MOST_TAGS = 60; // More names than this would hide the picture.
const TAG_HEIGHT = 15; // as in stage.css
const HANDLE = 3.5;

function outline(box) {
  const lines = ["halo", "line"].map((name) => rect(box.corners, { class: name }));
  return svg("g", { class: box.ignored ? "box ignored" : "box", ...inked(box.label) }, ...lines);
}

function tag(box, text) {
  const [x, y] = toStage(box.corners);
  const place = { left: `${Math.max(x - 1, 0)}px`, top: `${Math.max(y - TAG_HEIGHT, 0)}px` };
  const kind = "confidence" in box ? "name unsure" : "name";
  return html("span", { class: kind, style: { ...place, ...inked(box.label).style } }, text);
}

function description(box) {
  if ("confidence" in box) return `${box.label}? ${percent(box.confidence)}`;
  return box.ignored ? `${box.label} (ignored)` : box.label;
}

function handles([x0, y0, x1, y1]) {
  const [x, y] = [(x0 + x1) / 2, (y0 + y1) / 2];
  const places = [[x0, y0], [x1, y0], [x0, y1], [x1, y1]];
  if (Math.min(x1 - x0, y1 - y0) > 10 * HANDLE) places.push([x, y0], [x, y1], [x0, y], [x1, y]);
  return places.map(([across, down]) =>
    rect([across - HANDLE, down - HANDLE, across + HANDLE, down + HANDLE], { class: "handle" }),
  );
}

/** The box that the user is dealing with. Its name is shown, however many there are. */
const inFocus = () => state.draft ?? hovered() ?? state.selected;

function tools() {
  const { draft, pointer, selected } = state;
  const [held, focus, parts] = [draft ?? selected, inFocus(), []];
  if (pointer && !selected) {
    const [x, y] = toStage(pointer);
    parts.push(svg("path", { d: `M${x} 0v9999M0 ${y}h9999` }));
  }
  if (held) {
    const corners = toStage(held.corners);
    parts.push(rect(corners, { class: "halo" }), rect(corners, inked(held.label)));
    if (selected) parts.push(rect(corners, { class: "selected" }), ...handles(corners));
  }
  if (focus && focus !== held) parts.push(rect(toStage(focus.corners), { class: "hovered" }));
  return parts;
}

function tags() {
  const [region, focus] = [visibleRegion(), inFocus()];
  const boxes = [...state.labels.boxes, ...shown()].filter((box) => iou(box.corners, region));
  const named = state.classes.length > 1 && boxes.length <= MOST_TAGS ? boxes : [];
  const others = named.filter((box) => !isSame(box, focus)).map((box) => tag(box, box.label));
  return focus ? [...others, tag(focus, description(focus))] : others;
}

function draw(selector, keys, parts) {
  watch(["labels", "classes", ...keys], () => {
    $(selector).replaceChildren(...(state.labels ? parts() : []));
  });
}

const POINTING = ["suggested", "least", "view", "pointer", "selected", "draft"];
draw("#labelled", [], () => state.labels.boxes.map(outline));
draw("#suggested", ["suggested", "least"], () => shown().map(outline));
draw("#searched", ["searched"], () => (state.searched ? [rect(state.searched)] : []));
draw("#tags", POINTING, tags);
draw("#tools", POINTING, tools);

watch(["view"], () => {
  const { scale, x, y } = state.view;
  $("#scene").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
});
