// Small parts that several pages show.

import { element } from "./shared.js";

const WORKING_FOR = 30;
const UNITS = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];

export function since(microseconds) {
  const seconds = Math.max(0, Date.now() / 1000 - microseconds / 1e6);
  const [length, unit] = UNITS.find(([each]) => seconds >= each) ?? UNITS.at(-1);
  return `${Math.floor(seconds / length)} ${unit}`;
}

export function size(bytes) {
  if (bytes < 2 ** 20) return `${Math.ceil(bytes / 2 ** 10)} KiB`;
  return bytes < 2 ** 30 ? `${Math.round(bytes / 2 ** 20)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}

export function percent(share) {
  return `${Math.round(share * 100)}%`;
}

function mood(box) {
  if (box.state !== "running") return ["changing", box.state === "opening" ? "Starting" : "Stopping"];
  if (box.taken_over) return ["yours", "Taken over"];
  if (!box.windows) return ["silent", "Not answering"];
  const isRecent = Date.now() / 1000 - box.last_activity / 1e6 < WORKING_FOR;
  return isRecent ? ["working", "Active"] : ["idle", `Idle ${since(box.last_activity)}`];
}

export function showMood(pill, box) {
  const [name, label] = mood(box);
  pill.dataset.mood = name;
  setText(pill, label);
}

/** Leaves an unchanged text alone, so that a selection in it lasts. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** As the daemon writes it: commands stand between backticks. */
export function setProse(node, text) {
  node.replaceChildren(...text.split("`").map((part, i) => (i % 2 ? element("code", {}, part) : part)));
}

export function emptyState(title, explanation, ...more) {
  return element("section.empty", {}, element("h1", {}, title), element("p.muted", {}, explanation), ...more);
}

export function waiting() {
  return element("p.waiting", {}, "Connecting to the daemon…");
}

let toastTimer = 0;

export function toast(text) {
  const line = document.getElementById("toast");
  setProse(line, text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => line.replaceChildren(), 6000);
}

/** Opens a dialog, which stays open with the error if `submit` fails. */
export function ask(dialog, submit) {
  const form = dialog.querySelector("form");
  const error = form.querySelector(".error");
  let isBusy = false;
  form.reset();
  error.replaceChildren();
  form.querySelector(".cancel").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    try {
      await submit(form.elements);
      dialog.close();
    } catch (fault) {
      setProse(error, fault.message);
    }
    isBusy = false;
  };
  dialog.showModal();
}
