// Zoom and pan. A large picture comes reduced, with the part in view laid over it in detail.

import { getImage, latestOnly } from "./api.js";
import { clamp } from "./boxes.js";
import { $, percent, say } from "./dom.js";
import { state, update, watch } from "./state.js";

const MARGIN = 20; // around a picture that is shown whole
const MOST_SCALE = 32;
const COARSE_SCALE = 4; // from which pixels are shown as squares
const SETTLE_MS = 120;

const stage = $("#stage");
const photo = $("#photo");
const extent = () => [stage.clientWidth, stage.clientHeight];
let isFitted = true;
let detail = null; // {image, region}
let timer;

export function toPicture([left, top]) {
  const { scale, x, y } = state.view;
  return [(left - x) / scale, (top - y) / scale];
}

export function toStage(coordinates) {
  const { scale, x, y } = state.view;
  return coordinates.map((value, i) => value * scale + (i % 2 ? y : x));
}

/** The part of the picture that is in view, in whole pixels. */
export function visibleRegion() {
  const corners = [...toPicture([0, 0]).map(Math.floor), ...toPicture(extent()).map(Math.ceil)];
  return corners.map((edge, i) => clamp(edge, 0, state.labels.size[i % 2]));
}

function fittingScale() {
  return Math.min(...extent().map((side, i) => (side - 2 * MARGIN) / state.labels.size[i]));
}

/** Set the view, such that the picture always reaches the middle of the stage. */
function look(scale, corner) {
  const [x, y] = extent().map((side, i) =>
    clamp(corner[i], side / 2 - state.labels.size[i] * scale, side / 2),
  );
  update({ view: { scale, x, y } });
}

export function fit() {
  if (!state.labels) return;
  const scale = fittingScale();
  look(scale, extent().map((side, i) => (side - state.labels.size[i] * scale) / 2));
  isFitted = true;
}

export function zoom(factor, centre = extent().map((side) => side / 2)) {
  if (!state.labels) return;
  const scale = Math.min(state.view.scale * factor, Math.max(MOST_SCALE, fittingScale()));
  if (scale <= fittingScale()) return fit();
  look(scale, toPicture(centre).map((value, i) => centre[i] - value * scale));
  isFitted = false;
}

export function pan(across, down) {
  look(state.view.scale, [state.view.x + across, state.view.y + down]);
  isFitted = false;
}

function place(image, region) {
  const [x0, y0, x1, y1] = toStage(region);
  const scales = [(x1 - x0) / image.naturalWidth, (y1 - y0) / image.naturalHeight];
  image.style.transform = `translate(${x0}px, ${y0}px) scale(${scales})`;
}

function draw() {
  if (!state.image) return;
  place(state.image, [0, 0, ...state.labels.size]);
  if (detail) place(detail.image, detail.region);
  photo.classList.toggle("coarse", state.view.scale >= COARSE_SCALE);
  say("#zoom", percent(state.view.scale));
}

const sharpen = latestOnly(async () => {
  const { image, labels, number, view } = state;
  if (!image || isFitted) return;
  const sharpness = image.naturalWidth / labels.size[0];
  if (sharpness >= Math.min(1, view.scale * devicePixelRatio)) return;
  const region = visibleRegion();
  const sharper = await getImage(`pictures/${number}/view/${region.join("/")}`);
  if (image !== state.image) return;
  detail = { image: sharper, region };
  photo.replaceChildren(image, sharper);
  draw();
});

watch(["image", "number"], () => {
  detail = null;
  photo.replaceChildren(state.image ?? "");
  fit();
});

watch(["view"], () => {
  draw();
  clearTimeout(timer);
  timer = setTimeout(sharpen, SETTLE_MS);
});

new ResizeObserver(() => isFitted && fit()).observe(stage);

$("#brightness").addEventListener("input", ({ target }) => {
  photo.style.filter = `brightness(${2 ** target.value})`;
});
