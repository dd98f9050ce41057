// Every desktop, live. Only the tiles in sight are streamed.

import { follow } from "./link.js";
import { element } from "./shared.js";
import { emptyState, percent, setText, showMood, since, size, waiting } from "./widgets.js";

const FRAMES_A_SECOND = 24;
const LEAST_PAUSE_MS = 150;

class Tile {
  #stream = null;
  #isRunning = false;
  inSight = false;

  constructor(name, pause) {
    Object.assign(this, { name, pause });
    this.canvas = element("canvas", { "aria-hidden": true });
    this.vacant = element("p.vacant");
    this.pill = element("span.pill");
    this.about = element("span.clip");
    this.figures = element("span.figures");
    this.last = element("p.row.last");
    this.node = element(
      "li",
      {},
      element(
        "a.tile.card",
        { href: `#/desktop/${encodeURIComponent(name)}` },
        element("div.glass", {}, this.canvas, this.vacant),
        element(
          "div.body",
          {},
          element("div.row", {}, element("h2.clip", { title: name }, name), this.pill),
          element("p.row.muted", {}, this.about, this.figures),
          this.last,
        ),
      ),
    );
  }

  update(box) {
    showMood(this.pill, box);
    setText(this.about, [box.client, box.windows?.[0]].filter(Boolean).join(" · "));
    setText(this.figures, `${since(box.timestamp)} · ${size(box.memory_bytes)} · ${percent(box.load.at(-1))} CPU`);
    setText(this.vacant, box.windows?.length === 0 ? "No windows" : "");
    this.#isRunning = box.state === "running";
    this.see(this.inSight);
  }

  see(inSight) {
    this.inSight = inSight;
    if (inSight && this.#isRunning) {
      this.#stream ??= follow({ name: this.name, tile: 1 }, this.canvas, this.pause, (all) => this.#show(all[0]));
    } else {
      this.#stream?.close();
      this.#stream = null;
    }
  }

  #show(entry) {
    if (!entry) return;
    this.last.dataset.outcome = entry.outcome;
    this.last.replaceChildren(
      element("span.dot", { role: "img", "aria-label": entry.outcome }),
      element("span.clip", {}, entry.tool && element("code", {}, entry.tool), element("span.muted", {}, ` ${entry.target}`)),
    );
  }
}

export function gridPage() {
  const tiles = new Map();
  const list = element("ul.grid", { "aria-label": "Desktops", onkeydown: moveFocus });
  const empty = emptyState(
    "No desktops are running",
    "Each agent conversation gets one with its first call, and it appears here. To connect a client:",
    element("pre", {}, "sandboxd setup --help"),
  );
  empty.hidden = true;
  const wait = waiting();
  const sight = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) tiles.get(target.dataset.key)?.see(isIntersecting);
  });
  // The tiles share one frame rate, so that many cost no more than a few.
  const pause = () =>
    Math.max(LEAST_PAUSE_MS, ([...tiles.values()].filter((tile) => tile.inSight).length * 1000) / FRAMES_A_SECOND);

  function update(boxes) {
    for (const [key, tile] of tiles) {
      if (boxes.some((box) => box.key === key)) continue;
      tile.see(false);
      sight.unobserve(tile.node);
      tile.node.remove();
      tiles.delete(key);
    }
    for (const box of boxes) {
      if (!tiles.has(box.key)) {
        const tile = new Tile(box.name, pause);
        tiles.set(box.key, tile);
        tile.node.dataset.key = box.key;
        list.append(tile.node);
        sight.observe(tile.node);
      }
      tiles.get(box.key).update(box);
    }
    wait.remove();
    empty.hidden = boxes.length > 0;
  }

  return { title: "Desktops", node: element("div", {}, list, empty, wait), update, close: () => update([]) };
}

function moveFocus(event) {
  const list = event.currentTarget;
  const columns = getComputedStyle(list).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  const links = [...list.querySelectorAll(".tile")];
  const next = links[links.indexOf(event.target) + step];
  if (!next || event.altKey) return;
  event.preventDefault();
  next.focus();
}
