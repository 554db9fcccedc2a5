// The list of pictures. Only the rows in view exist, as a folder may have many thousands.

import { $, counted, html, numeral, say } from "./dom.js";
import { state, watch } from "./state.js";

const ROW = 30; // pixels, as in panels.css
const list = $("#list");
let filter = "all";
let numbers = [];

function kindOf(number) {
  const tally = state.tallies.get(number);
  return tally?.complete ? "complete" : tally?.count ? "started" : "new";
}

function row(number, place) {
  const [name, kind] = [state.names[number], kindOf(number)];
  const attributes = { href: `#${number + 1}`, class: kind, title: name };
  return html(
    "a",
    { ...attributes, "aria-current": number === state.number, style: { top: `${place * ROW}px` } },
    html("span", { class: "name" }, html("bdi", {}, name)),
    kind !== "new" && html("span", { class: "faint" }, numeral(state.tallies.get(number).count)),
  );
}

function drawRows() {
  $("#rows").style.height = `${numbers.length * ROW}px`;
  const first = Math.floor(list.scrollTop / ROW);
  const inView = numbers.slice(first, first + Math.ceil(innerHeight / ROW));
  $("#rows").replaceChildren(...inView.map((number, i) => row(number, first + i)));
}

function drawAll() {
  const all = [...state.names.keys()];
  const complete = all.filter((number) => kindOf(number) === "complete").length;
  numbers = all.filter((number) => filter === "all" || kindOf(number) === filter);
  Object.assign($("#folder-progress"), { max: all.length || 1, value: complete });
  const pictures = counted(all.length, "picture");
  say("#folder-facts", state.isReading ? `${pictures}; reading labels…` : `${numeral(complete)} of ${pictures} complete`);
  for (const tab of $("#filters").children) tab.setAttribute("aria-pressed", tab.value === filter);
  drawRows();
}

function reveal() {
  const top = numbers.indexOf(state.number) * ROW;
  const isInView = list.scrollTop <= top && top + ROW <= list.scrollTop + list.clientHeight;
  if (top >= 0 && !isInView) list.scrollTop = top - list.clientHeight / 2;
  drawRows();
}

$("#filters").addEventListener("click", ({ target }) => {
  filter = target.value ?? filter;
  drawAll();
  reveal();
});
list.addEventListener("scroll", drawRows);
addEventListener("resize", drawRows);
watch(["names", "tallies", "isReading"], drawAll);
watch(["number"], reveal);
