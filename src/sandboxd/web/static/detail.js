// One desktop: its screen, timeline and usage, and the buttons that steer it.

import { follow, order } from "./link.js";
import { Monitor } from "./monitor.js";
import { element, entryRow } from "./shared.js";
import { ask, emptyState, percent, setText, showMood, since, size, toast, waiting } from "./widgets.js";

const KEPT_ENTRIES = 500;
const FRAME_PAUSE_MS = 150;
const SVG = "http://www.w3.org/2000/svg";

function gauge(label, format, floor) {
  const value = element("p");
  const chart = document.createElementNS(SVG, "svg");
  const line = chart.appendChild(document.createElementNS(SVG, "path"));
  chart.setAttribute("viewBox", "0 0 100 100");
  chart.setAttribute("preserveAspectRatio", "none");
  chart.setAttribute("aria-hidden", true);
  return {
    node: element("section.gauge.card", {}, element("h2", {}, label), value, chart),
    update(samples) {
      setText(value, format(samples.at(-1)));
      const top = Math.max(floor, ...samples);
      const drawn = samples.length > 1 ? samples : [...samples, ...samples];
      const points = drawn.map((sample, i) => `${-1 + (102 * i) / (drawn.length - 1)},${92 - (80 * sample) / top}`);
      line.setAttribute("d", `M-1,110 L${points.join(" ")} 101,110`);
    },
  };
}

function factList() {
  const node = element("dl.facts.card");
  const values = {};
  return {
    node,
    update(box) {
      const exposed = box.exposures.length ? `; exposed: ${box.exposures.join(", ")}` : "";
      const facts = {
        Client: `${box.client || "unknown"}, started ${since(box.timestamp)} ago`,
        Display: `${box.display}, ${box.width} × ${box.height}, ${box.processes} processes`,
        Isolation: `${box.containment}, ${box.confinement}${exposed}`,
        Workspace: box.workspace,
      };
      for (const [label, text] of Object.entries(facts)) {
        if (!values[label]) node.append(element("dt", {}, label), (values[label] = element("dd.clip")));
        setText(values[label], (values[label].title = text));
      }
    },
  };
}

function timeline() {
  const rows = new Map();
  const list = element("ol", { tabindex: 0, "aria-label": "Calls, newest first" });
  return {
    node: element("section.timeline.card", {}, element("h2", {}, "Timeline"), list),
    add(entries) {
      for (const entry of entries) {
        const row = entryRow(entry);
        if (rows.has(entry.id)) rows.get(entry.id).replaceWith(row);
        else list.prepend(row);
        rows.set(entry.id, row);
      }
      for (const id of [...rows.keys()].slice(0, -KEPT_ENTRIES)) {
        rows.get(id).remove();
        rows.delete(id);
      }
    },
  };
}

function confirmStop(name) {
  const dialog = document.getElementById("stop");
  dialog.querySelector("h2").textContent = `Stop ${name}?`;
  ask(dialog, async () => {
    await order("stop", name);
    location.hash = "#/";
    toast(`Stopped ${name}.`);
  });
}

function theatre({ name, key }) {
  let isTakenOver = false;
  const pill = element("span.pill");
  const replay = element("a.button", { target: "_blank", hidden: "" }, "Replay");
  const turn = element("button.primary", {
    onclick: () => order(isTakenOver ? "handback" : "takeover", name).catch((fault) => toast(fault.message)),
  });
  const monitor = new Monitor(name, { onLeave: () => turn.focus(), onNeedFrames: () => stream.send("frame") });
  const cpu = gauge("CPU", percent, 0.25);
  const memory = gauge("Memory", size, 2 ** 28);
  const facts = factList();
  const calls = timeline();
  const stream = follow({ name }, monitor.frames, () => FRAME_PAUSE_MS, calls.add);
  return {
    key,
    node: element(
      "div.theatre",
      {},
      element(
        "div.heading",
        {},
        element("a.back", { href: "#/" }, "Desktops"),
        element("span.back", { "aria-hidden": true }, "/"),
        element("h1.clip", {}, name),
        pill,
        element("span.gap"),
        replay,
        element("button.danger", { onclick: () => confirmStop(name) }, "Stop"),
        turn,
      ),
      element("div.stage", {}, monitor.node, element("div.gauges", {}, cpu.node, memory.node, facts.node)),
      calls.node,
    ),
    update(box) {
      isTakenOver = box.taken_over;
      showMood(pill, box);
      setText(turn, isTakenOver ? "Hand back" : "Take over");
      turn.disabled = box.state !== "running";
      replay.hidden = !box.recording;
      replay.href = `recordings/${box.recording.split("/").at(-1)}`;
      monitor.update(box);
      cpu.update(box.load);
      memory.update(box.memory);
      facts.update(box);
    },
    close() {
      stream.close();
      monitor.close();
    },
  };
}

export function detailPage(name) {
  const wait = waiting();
  const node = element("div", {}, wait);
  const gone = emptyState(
    "This desktop is not running",
    `There is none named “${name}”. If one starts, it appears here.`,
    element("a.button", { href: "#/" }, "All desktops"),
  );
  let shown = null;
  return {
    title: name,
    node,
    update(boxes) {
      const box = boxes.find((each) => each.name === name);
      if (wait.parentNode || shown?.key !== box?.key) {
        shown?.close();
        shown = box && theatre(box);
        node.replaceChildren(shown?.node ?? gone);
      }
      shown?.update(box);
    },
    close: () => shown?.close(),
  };
}
