// One desktop's screen through noVNC. Until that is up, and without it, plain frames show.

import { socketAddress } from "./link.js";
import { element } from "./shared.js";
import { setProse, setText } from "./widgets.js";

const RETRY_MS = 2000;
const LEAVE_KEY = "F8";
const UNICODE_KEYSYMS = 0x1000000;
const HINTS = {
  view: "View only",
  control: `You have the mouse and keyboard. ${LEAVE_KEY} leaves the screen.`,
  broken: "Pictures only. For input, see `sandboxd doctor`.",
};

const noVnc = import("../novnc/core/rfb.js").then(
  (module) => module.default,
  () => null,
);

export class Monitor {
  #mode = null;
  #viewer = null;
  #retry = 0;

  constructor(name, { onLeave, onNeedFrames }) {
    Object.assign(this, { name, onNeedFrames });
    this.frames = element("canvas", { role: "img", "aria-label": "The screen" });
    this.holder = element("div");
    this.vacant = element("p.vacant");
    this.window = element("span.clip");
    this.hint = element("span.muted", { role: "status" });
    const line = element("input", {
      placeholder: "Paste text here; Enter types it",
      "aria-label": "Text to type",
      autocomplete: "off",
      spellcheck: false,
    });
    const submit = (event) => {
      event.preventDefault();
      this.#type(line.value);
      line.value = "";
    };
    this.typist = element("form", { onsubmit: submit }, line);
    this.node = element(
      "section.monitor.card",
      { "aria-label": "Live screen" },
      element("div.glass", {}, this.frames, this.holder, this.vacant),
      element("div.caption", {}, this.window, this.hint, this.typist),
    );
    const leave = (event) => {
      if (event.key !== LEAVE_KEY) return;
      event.stopPropagation();
      onLeave();
    };
    this.holder.addEventListener("keydown", leave, { capture: true });
    this.typist.hidden = true;
  }

  update(box) {
    setText(this.window, box.windows?.join("  ·  ") ?? "");
    setText(this.vacant, box.windows?.length === 0 ? "No windows" : "");
    this.node.classList.toggle("yours", box.taken_over);
    const mode = box.state !== "running" ? null : box.taken_over ? "control" : "view";
    if (mode !== this.#mode) this.#connect(mode);
  }

  close() {
    this.#connect(null);
  }

  /** The person's clipboard and input method do not reach the desktop, so their text goes as keys. */
  #type(text) {
    for (const character of text) {
      const code = character.codePointAt(0);
      this.#viewer?.sendKey(code < 0x100 ? code : UNICODE_KEYSYMS + code);
    }
    this.#viewer?.focus();
  }

  async #connect(mode) {
    this.#mode = mode;
    const Viewer = await noVnc;
    clearTimeout(this.#retry);
    const earlier = this.#viewer;
    this.#viewer = null;
    earlier?.disconnect();
    this.#show(Viewer ? "" : "broken");
    if (!mode || !Viewer) return;
    const parameters = mode === "control" ? { name: this.name, control: 1 } : { name: this.name };
    const viewer = (this.#viewer = new Viewer(this.holder, socketAddress("vnc", parameters)));
    Object.assign(viewer, { viewOnly: mode === "view", scaleViewport: true, showDotCursor: true });
    Object.assign(viewer, { background: "transparent", focusOnClick: mode === "control", qualityLevel: 9 });
    let wasUp = false;
    viewer.addEventListener("connect", () => {
      wasUp = true;
      this.#show(mode);
      if (mode !== "control") return;
      this.holder.querySelector("canvas").tabIndex = 0;
      viewer.focus();
    });
    viewer.addEventListener("disconnect", () => {
      if (this.#viewer !== viewer) return;
      this.#viewer = null;
      this.#show(wasUp ? "" : "broken");
      this.#retry = setTimeout(() => this.#connect(this.#mode), RETRY_MS);
    });
  }

  #show(state) {
    this.node.dataset.state = state;
    setProse(this.hint, HINTS[state] ?? "Connecting…");
    this.typist.hidden = state !== "control";
    this.frames.hidden = state === "view" || state === "control";
    if (!this.frames.hidden) this.onNeedFrames();
  }
}
