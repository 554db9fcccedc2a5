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

const PREVIEW_MS = 100;

addEventListener("unhandledrejection", ({ reason }) => toast(reason.message));

const [following, folder] = [follow(), await get("folder")];
document.title = `${folder.name} · subwindow`;
say("#folder-name", folder.name);
update({ names: folder.pictures });

// Many thousands of label files take some seconds to read, which the picture need not wait for.
const preview = setTimeout(() => {
  const src = `api/pictures/${fromAddress() ?? 0}/view`;
  $("#photo").replaceChildren(html("img", { src, alt: "", class: "preview" }));
}, PREVIEW_MS);
await following;
clearTimeout(preview);

const isNew = [...state.tallies.values()].every((each) => each.imported);
if (isNew && fromAddress() === null) showHelp({ isGreeting: true });
const unfinished = state.names.findIndex((_, number) => !state.tallies.get(number)?.complete);
await open(fromAddress() ?? Math.max(unfinished, 0));
