// The panel of classes: choosing, adding, renaming and removing.

import { post } from "./api.js";
import { $, html, icon, numeral } from "./dom.js";
import { replaceBox } from "./edits.js";
import { forget, record } from "./history.js";
import { ask } from "./notices.js";
import { saved } from "./outbox.js";
import { state, update, watch } from "./state.js";
import { refresh } from "./status.js";

const UNNAMED = "object";
const COLOURS = [
  ...["#2fe6a0", "#ffc533", "#4db8ff", "#ff6b9d", "#c792ff", "#ff8a3d"],
  ...["#c4f042", "#3df0f0", "#ff5c5c", "#8f9bff", "#f5e6b8", "#f07cf0"],
];

const names = () => state.classes.map(([name]) => name);

/** The attributes that give an element a class's colour. */
export function inked(name) {
  return { style: { "--colour": COLOURS[Math.max(names().indexOf(name), 0) % COLOURS.length] } };
}

/** The class of the next box. */
export function currentClass() {
  return names().includes(state.chosenClass) ? state.chosenClass : (names()[0] ?? UNNAMED);
}

/** Choose a class by its place in the list, for the next boxes and the selected one. */
export function chooseClass(place) {
  const label = names()[place];
  if (label === undefined) return;
  update({ chosenClass: label });
  if (state.selected) replaceBox(state.selected, { label });
}

/** Add the class `to`, remove `from`, or with both rename it. */
export async function editClass(from, to) {
  await saved();
  const { name } = await post("classes", { old: from, new: to });
  if (!from || from === currentClass()) update({ chosenClass: name });
  const renamed = (box) => (box.label === from ? { ...box, label: name } : box);
  update({ suggested: state.suggested.map(renamed) });
  await refresh();
  return name;
}

async function rename(from, typed) {
  if (!typed || typed === from) return;
  const known = names();
  if (known.includes(typed)) {
    const text = `Every “${from}” box will become “${typed}”. This cannot be undone.`;
    if ((await ask("Merge two classes?", text, { no: "Cancel", yes: "Merge" })) !== "yes") return;
  }
  const to = await editClass(from, typed);
  if (known.includes(to)) forget();
  else record({ undo: () => editClass(to, from), redo: () => editClass(from, to) });
}

function beginRenaming(item, name) {
  const input = html("input", { value: name, maxlength: 256, "aria-label": "New name" });
  input.addEventListener("keydown", (event) => {
    if (event.key === "Escape") input.value = name;
    if (event.key !== "Escape" && (event.key !== "Enter" || event.isComposing)) return;
    event.preventDefault();
    input.blur();
  });
  input.addEventListener("blur", () => {
    rename(name, input.value.trim());
    setTimeout(render);
  });
  item.replaceChildren(input);
  input.focus();
  input.select();
}

function row([name, total], place) {
  const here = state.labels?.boxes.filter((box) => box.label === name).length ?? 0;
  const tool = (picture, title, onclick) =>
    html("button", { class: "icon", title, "aria-label": title, onclick }, icon(picture));
  const item = html(
    "li",
    inked(name),
    html(
      "button",
      { class: "choose", "aria-pressed": name === currentClass(), onclick: () => chooseClass(place) },
      place < 9 && html("kbd", {}, `${place + 1}`),
      html("span", { class: "swatch" }),
      html("span", { class: "name", title: name }, name),
      html("span", { class: "faint" }, `${numeral(here)} · ${numeral(total)}`),
    ),
    tool("pen", "Rename", () => beginRenaming(item, name)),
    !total && tool("cross", "Remove", () => editClass(name, null)),
  );
  return item;
}

function render() {
  if (!$("#classes input:focus")) $("#classes").replaceChildren(...state.classes.map(row));
}

$("#new-class").addEventListener("keydown", ({ key, target, isComposing }) => {
  if (isComposing || (key !== "Enter" && key !== "Escape")) return;
  if (key === "Enter" && target.value.trim()) editClass(null, target.value);
  target.value = "";
  target.blur();
});

watch(["classes", "chosenClass", "labels"], render);
