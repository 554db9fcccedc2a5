// Changes on their way to the disk, in order. Sending one twice does no harm.

import { post, Refusal } from "./api.js";
import { toast } from "./notices.js";
import { update } from "./state.js";

const RETRY_MS = 1000;
const waiting = [];
let sending = Promise.resolve();

/** Grows with each change, so that an answer from before one can be known. */
export let sent = 0;

export function send(change) {
  sent += 1;
  update({ unsaved: waiting.push(change) });
  sending = sending.then(deliver);
}

/** Resolves once all changes so far are saved or refused. */
export const saved = () => sending;

async function deliver() {
  while (waiting.length) {
    try {
      await post("changes", { changes: waiting.slice(0, 1) });
    } catch (error) {
      if (!(error instanceof Refusal)) {
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        continue;
      }
      toast(`Not saved: ${error.message}`);
      dispatchEvent(new Event("refused"));
    }
    waiting.shift();
    update({ unsaved: waiting.length });
  }
}

addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());
addEventListener("pagehide", () => waiting.length && post("changes", { changes: waiting }));
