// Plays a recording. web/recordings.py inlines this after shared.js.

import { clock, date, entryRow, plural } from "./shared.js";

const STEP_MS = 900;

const find = (selector) => document.querySelector(selector);
const [header, ...entries] = [...document.querySelectorAll('script[type="application/json"]')].map((data) =>
  JSON.parse(data.textContent),
);
const rows = entries.map(entryRow);
const slider = find("input");
let playing = 0;

function show(index) {
  if (!entries[index]) return;
  slider.value = index;
  const frame = entries.findLast((entry, i) => i <= index && entry.frame)?.frame;
  find("img").hidden = !frame;
  if (frame) find("img").src = `data:image/jpeg;base64,${frame}`;
  find("#window").textContent = entries[index].window;
  find("#position").textContent = `${clock(entries[index].time)} · ${index + 1} of ${entries.length}`;
  find("[aria-current]")?.removeAttribute("aria-current");
  rows[index].ariaCurrent = "step";
  rows[index].scrollIntoView({ block: "nearest" });
}

function pause() {
  playing = clearInterval(playing);
  find("#play").textContent = "Play";
}

function play() {
  if (slider.value === slider.max) show(0);
  find("#play").textContent = "Pause";
  playing = setInterval(() => {
    show(slider.valueAsNumber + 1);
    if (slider.value === slider.max) pause();
  }, STEP_MS);
}

function jump(index) {
  pause();
  show(index);
}

document.title = `${header.name} – sandboxd replay`;
find("h1").textContent = header.name;
find("#about").textContent = [
  date(header.timestamp),
  header.client,
  plural(entries.filter((entry) => entry.tool).length, "call"),
  header.every_nth > 1 && `one frame in ${header.every_nth}`,
]
  .filter(Boolean)
  .join(" · ");
rows.forEach((row, index) => (find("ol").appendChild(row).onclick = () => jump(index)));
slider.max = Math.max(0, entries.length - 1);
slider.oninput = () => jump(slider.valueAsNumber);
find("#play").onclick = () => (playing ? pause() : play());
show(Math.max(0, entries.findIndex((entry) => entry.window)));
