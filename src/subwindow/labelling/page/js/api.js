// Requests to the server. Addresses are relative, and so carry the token.

/** The server's answer that something cannot be done, as against its silence. */
export class Refusal extends Error {}

const KEEPALIVE_BYTES = 30_000; // Browsers finish 64 KiB of requests after their tab is closed.

async function request(path, options) {
  const response = await fetch(`api/${path}`, options);
  if (response.status === 403) throw new Error("another run of subwindow has this port");
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

export const get = async (path) => (await request(path)).json();

export async function post(path, fields = {}) {
  const body = new Blob([JSON.stringify(fields)]);
  const keepalive = body.size < KEEPALIVE_BYTES;
  return (await request(path, { method: "POST", body, keepalive })).json();
}

/** A decoded image. */
export async function getImage(path) {
  const image = Object.assign(new Image(), { src: `api/${path}`, alt: "" });
  await image.decode().catch(() => request(path)); // for the reason
  return image;
}

/**
 * Have calls of a function take turns, where each replaces any that still waits. A browser has six
 * connections, and slow requests for pictures that the user has left must not hold up the saving.
 */
export function latestOnly(work) {
  let [turn, calls] = [Promise.resolve(), 0];
  return (...args) => {
    const call = ++calls;
    const attempt = () => call === calls && work(...args);
    return (turn = turn.then(attempt, attempt));
  };
}
