// The frame around the pages: routing, the state of all sandboxes, and the top bar.

import { detailPage } from "./detail.js";
import { gridPage } from "./grid.js";
import { order, socketAddress, Stream } from "./link.js";
import { recordingsPage } from "./recordings.js";
import { plural } from "./shared.js";
import { ask, percent, setProse, setText, size } from "./widgets.js";

const SAMPLES = 60;
const SAMPLE_MS = 1000;
const SERVER_GONE = "The dashboard's server does not answer. If it has ended, run `sandboxd ui` and open the new address.";

const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");
let boxes = null;
let page = null;

/** Adds to a report the recent history of its usage. */
function withHistory(report) {
  const key = `${report.timestamp}/${report.name}`;
  const sample = { at: performance.now(), cpu: report.cpu_usec };
  const { load = [0], memory = [report.memory_bytes], last = sample } = boxes?.find((box) => box.key === key) ?? {};
  if (sample.at - last.at < SAMPLE_MS) return { ...report, key, load, memory, last };
  const share = Math.max(0, sample.cpu - last.cpu) / 1000 / (sample.at - last.at);
  const [newLoad, newMemory] = [[...load, share], [...memory, report.memory_bytes]].map((all) => all.slice(-SAMPLES));
  return { ...report, key, load: newLoad, memory: newMemory, last: sample };
}

function showState({ sandboxes }) {
  boxes = sandboxes.map(withHistory);
  const total = (of) => boxes.reduce((sum, box) => sum + of(box), 0);
  const [memory, load] = [total((box) => box.memory_bytes), total((box) => box.load.at(-1))];
  setText(byId("totals"), boxes.length ? `${plural(boxes.length, "desktop")} · ${size(memory)} · ${percent(load)} CPU` : "");
  byId("trouble").hidden = true;
  page.update?.(boxes);
}

function showTrouble(reason) {
  const text = reason || SERVER_GONE;
  // A screen reader would read the alert out again at each retry.
  if (byId("trouble").dataset.text !== text) setProse(byId("trouble"), (byId("trouble").dataset.text = text));
  byId("trouble").hidden = false;
}

function route() {
  const [, section, name = ""] = location.hash.split("/");
  page?.close?.();
  if (section === "desktop") page = detailPage(new URLSearchParams(`name=${name}`).get("name"));
  else page = section === "recordings" ? recordingsPage() : gridPage();
  document.title = `${page.title} – sandboxd`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === (section === "recordings" ? "#/recordings" : "#/") ? "page" : null;
  }
  main.replaceChildren(page.node);
  if (boxes) page.update?.(boxes);
}

function useTheme(theme) {
  if (theme) document.documentElement.dataset.theme = localStorage.theme = theme;
}

byId("theme").onclick = () => {
  const isDark = localStorage.theme ? localStorage.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  useTheme(isDark ? "light" : "dark");
};

byId("new").onclick = () =>
  ask(byId("create"), async ({ name, screen, strict, record }) => {
    await order("create", name.value.trim(), { screen: screen.value, strict: strict.checked, record: record.checked });
    location.hash = "#/";
  });

addEventListener("hashchange", () => {
  route();
  main.focus({ preventScroll: true });
});
useTheme(localStorage.theme);
route();
new Stream(socketAddress("state"), { json: showState, lost: showTrouble });
