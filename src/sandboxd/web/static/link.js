// The page's ways to the server.

const RETRY_MS = 1000;

export function socketAddress(path, parameters = {}) {
  const url = new URL(`${path}?${new URLSearchParams(parameters)}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  return url.href;
}

/** A WebSocket that comes back when it drops, and is closed while nobody can see the page. */
export class Stream {
  #socket = null;
  #retry = 0;
  #ending = new AbortController();

  constructor(address, handlers) {
    Object.assign(this, { address, handlers });
    document.addEventListener("visibilitychange", () => this.#reopen(), { signal: this.#ending.signal });
    this.#reopen();
  }

  send(text) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(text);
  }

  close() {
    this.#ending.abort();
    this.#reopen();
  }

  #reopen() {
    clearTimeout(this.#retry);
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    this.#socket = null;
    if (document.hidden || this.#ending.signal.aborted) return;
    const { open, json, blob, lost } = this.handlers;
    let reason = "";
    this.#socket = Object.assign(new WebSocket(this.address), {
      onopen: open,
      onmessage: ({ data }) => {
        if (data instanceof Blob) return blob(data);
        const message = JSON.parse(data);
        if (message.error) reason = message.error;
        else json(message);
      },
      onclose: () => {
        lost?.(reason);
        this.#retry = setTimeout(() => this.#reopen(), RETRY_MS);
      },
    });
  }
}

/** Follows a sandbox's timeline, and draws its frames on a canvas. `pause` gives the milliseconds between two. */
export function follow(parameters, canvas, pause, onEntries) {
  const stream = new Stream(socketAddress("live", parameters), {
    open: () => stream.send("frame"),
    json: ({ entries }) => onEntries(entries),
    blob: async (frame) => {
      const picture = await createImageBitmap(frame);
      Object.assign(canvas, { width: picture.width, height: picture.height });
      canvas.getContext("2d").drawImage(picture, 0, 0);
      picture.close();
      if (!canvas.hidden) setTimeout(() => stream.send("frame"), pause());
    },
  });
  return stream;
}

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The dashboard's server does not answer.");
  });
  if (response.ok) return response.json();
  const isOurs = response.headers.get("content-type") === "application/json";
  throw new Error(isOurs ? (await response.json()).error : await response.text());
}

export function order(action, name, more = {}) {
  return request("orders", { method: "POST", body: JSON.stringify({ action, name, ...more }) });
}
