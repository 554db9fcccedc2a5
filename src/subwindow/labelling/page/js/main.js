// Starting the page. Each part wires itself to the state when it is imported.

import "./commands.js";
import "./list.js";
import "./overlay.js";
import "./readouts.js";
import { get } from "./api.js";
import { $, html, say } from "./dom.js";
import { showHelp } from "./help.js";
import { fromAddress, open } from "./navigation.js";
import { toast } from "./notices.js";
import { state, update } from "./state.js";
import { follow } from "./status.js";

addEventListener("unhandledrejection", ({ reason }) => toast(reason.message));

const [folder] = await Promise.all([get("folder"), follow()]);
document.title = `${folder.name} · subwindow`;
say("#folder-name", folder.name);
update({ names: folder.pictures });

const isGreeted = folder.isNew && fromAddress() === null;
const unfinished = state.names.findIndex((_, number) => !state.tallies.get(number)?.complete);
const first = fromAddress() ?? (state.isReading ? 0 : Math.max(unfinished, 0));
// A picture without a label file of its own can be edited only once all the labels are read.
if (state.isReading) {
  $("#photo").replaceChildren(html("img", { src: `api/pictures/${first}/view`, alt: "", class: "preview" }));
}
await open(first);
if (isGreeted) showHelp({ isGreeting: true });
