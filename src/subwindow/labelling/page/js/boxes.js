// Geometry. A box is {label, corners: [x0, y0, x1, y1]}, and is known by its value.

export const keyOf = (box) => `${box.corners} ${box.label}`;
export const isSame = (a, b) => Boolean(a && b) && keyOf(a) === keyOf(b);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const area = ([x0, y0, x1, y1]) => Math.max(x1 - x0, 0) * Math.max(y1 - y0, 0);

export function iou(a, b) {
  const shared = area(a.map((edge, i) => (i < 2 ? Math.max : Math.min)(edge, b[i])));
  return shared && shared / (area(a) + area(b) - shared);
}

export function holds([x0, y0, x1, y1], [x, y], margin = 0) {
  return x0 - margin <= x && x <= x1 + margin && y0 - margin <= y && y <= y1 + margin;
}

/** The smallest of the boxes at a point, so that one inside another can be reached. */
export function boxAt(boxes, point, margin) {
  const held = boxes.filter((box) => holds(box.corners, point, margin));
  return held.sort((a, b) => area(a.corners) - area(b.corners))[0] ?? null;
}

/** Corners in order, to a tenth of a pixel, and within a picture. */
export function tidy(corners, size) {
  const [xa, ya, xb, yb] = corners.map((v, i) => clamp(Math.round(v * 10) / 10, 0, size[i % 2]));
  return [Math.min(xa, xb), Math.min(ya, yb), Math.max(xa, xb), Math.max(ya, yb)];
}

/** Corners moved as far as the picture allows. */
export function shifted(corners, offset, size) {
  const allowed = offset.map((by, i) => clamp(by, -corners[i], size[i] - corners[i + 2]));
  return tidy(corners.map((edge, i) => edge + allowed[i % 2]), size);
}
