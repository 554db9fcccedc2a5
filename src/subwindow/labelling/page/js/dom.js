// Making elements. Strings always become text, and never markup.

export const $ = (selector) => document.querySelector(selector);

function fill(element, { style = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function rect([x0, y0, x1, y1], attributes) {
  return svg("rect", { x: x0, y: y0, width: x1 - x0, height: y1 - y0, ...attributes });
}

export const icon = (name) => svg("svg", {}, svg("use", { href: `#i-${name}` }));

/** Give an element some text, or hide it for want of any. */
export function say(selector, text) {
  Object.assign($(selector), { textContent: text ?? "", hidden: !text });
}

export const numeral = (count) => count.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;

export function counted(count, one, many = `${one}s`) {
  return `${numeral(count)} ${count === 1 ? one : many}`;
}
