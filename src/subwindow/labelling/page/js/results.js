// What a training found: totals, downloads, and the pictures to look at again.

import { get } from "./api.js";
import { inked } from "./classes.js";
import { $, counted, html, numeral, rect, say, svg } from "./dom.js";
import { open } from "./navigation.js";
import { state } from "./state.js";

function total([name, count]) {
  const swatch = html("span", { class: "swatch", ...inked(name) });
  return html("p", {}, html("b", {}, numeral(count)), swatch, name);
}

function card({ picture, size: [width, height], boxes }) {
  const review = () => {
    $("#results").close();
    open(picture, boxes);
  };
  const thumbnail = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}` },
    svg("image", { href: `api/pictures/${picture}/thumbnail`, width, height }),
    ...boxes.map((box) => rect(box.corners, inked(box.label))),
  );
  const name = html("span", { class: "name" }, state.names[picture]);
  const count = html("span", { class: "faint" }, numeral(boxes.length));
  return html("button", { onclick: review }, thumbnail, html("p", {}, name, count));
}

export async function showResults() {
  if (state.training.state !== "done") return;
  const { totals, statuses, messages, folder, doubtful } = await get("results");
  const done = new Map(statuses).get("ok") ?? 0;
  const failed = statuses.filter(([status]) => status !== "ok");
  const others = failed.map(([status, count]) => `; ${numeral(count)} ${status}`).join("");
  say("#results-facts", `Found in ${counted(done, "file")}${others}. The files are also in ${folder}.`);
  say("#messages", messages.join("\n"));
  $("#totals").replaceChildren(...totals.map(total));
  const left = doubtful.filter(({ picture }) => !state.tallies.get(picture)?.complete);
  $("#doubtful").replaceChildren(...left.map(card));
  $("#review").hidden = !left.length;
  $("#results").showModal();
}
