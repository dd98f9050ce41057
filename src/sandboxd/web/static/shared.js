// What the dashboard and a replay share. Text reaches the page only as text nodes, never as markup.

export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children.filter(Boolean));
  return made;
}

export function plural(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function clock(seconds) {
  return new Date(seconds * 1000).toLocaleTimeString([], { hourCycle: "h23" });
}

export function date(seconds) {
  return new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

function duration(seconds) {
  return seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

const VERDICTS = { failed: "Failed", refused: "Refused", cancelled: "Cancelled" };

export function entryRow({ tool, target, outcome, seconds, time, error, window }) {
  const took = outcome === "running" ? "running" : duration(seconds);
  return element(
    "li.entry",
    { "data-outcome": outcome },
    element("span.dot", { role: "img", "aria-label": outcome }),
    tool ? element("span.tool", {}, tool) : element("span", {}, target),
    element("span.when", {}, tool ? `${took} · ${clock(time)}` : clock(time)),
    tool && target && element("p", {}, target),
    VERDICTS[outcome] && element("p.verdict", {}, error ? `${VERDICTS[outcome]}: ${error}` : VERDICTS[outcome]),
    window && element("p.window.clip", { title: window }, window),
  );
}
