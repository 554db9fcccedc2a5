// What a training found: totals, downloads, and the pictures to look at again.

import { get } from "./api.js";
import { inked } from "./classes.js";
import { $, counted, html, numeral, rect, say, svg } from "./dom.js";
import { open } from "./navigation.js";
import { saved } from "./outbox.js";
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

function sources(statuses, labelled) {
  const done = new Map(statuses).get("ok") ?? 0;
  const own = `from your own labels in the ${counted(labelled, "complete picture")}`;
  const model = `from the model’s boxes in ${labelled ? `the other ${numeral(done - labelled)}` : "all"}`;
  const used = [labelled && own, done > labelled && model].filter(Boolean).join(", and ");
  const failed = statuses.filter(([status]) => status !== "ok");
  const others = failed.map(([status, count]) => ` ${numeral(count)} more ${count === 1 ? "is" : "are"} ${status}.`);
  return `Counted in ${counted(done, "file")}${used && `: ${used}`}.${others.join("")}`;
}

export async function showResults() {
  if (!state.training.hasResults) return;
  await saved();
  const { totals, statuses, labelled, messages, problems, folder, doubtful } = await get("results");
  say("#results-facts", sources(statuses, labelled));
  say("#results-problem", problems.join(" "));
  say("#results-folder", `These are also in ${folder}`);
  say("#messages", messages.join("\n"));
  $("#totals").replaceChildren(...totals.map(total));
  $("#doubtful").replaceChildren(...doubtful.map(card));
  $("#review").hidden = !doubtful.length;
  $("#results").showModal();
}
