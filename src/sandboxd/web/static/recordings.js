// The list of recordings.

import { request } from "./link.js";
import { date, element } from "./shared.js";
import { emptyState, size } from "./widgets.js";

function row({ id, name, client, timestamp, bytes }) {
  const href = `recordings/${encodeURIComponent(id)}`;
  const about = [date(timestamp), client, size(bytes)].filter(Boolean).join(" · ");
  return element(
    "li",
    {},
    element("div", {}, element("h2.clip", {}, name), element("p.muted.clip", {}, about)),
    element("a.button", { href, download: `${id}.html`, "aria-label": `Download ${name}` }, "Download"),
    element("a.button", { href, "aria-label": `Replay ${name}` }, "Replay"),
  );
}

function listing(found) {
  if (found.length) return element("ul.recordings.card", {}, ...found.map(row));
  return emptyState(
    "Nothing has been recorded",
    "A recording keeps each call and the screen after it, even once its desktop has gone. Set this for a client:",
    element("pre", {}, "SANDBOXD_RECORD=1"),
  );
}

export function recordingsPage() {
  const node = element("div");
  request("recordings")
    .then(listing, (fault) => emptyState("Cannot list the recordings", fault.message))
    .then((content) => node.append(content));
  return { title: "Recordings", node };
}
