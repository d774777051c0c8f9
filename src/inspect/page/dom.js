// Building elements and writing numbers. Strings only ever become text nodes or attribute values.

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(key, value);
    else if (value !== undefined) node.setAttribute(key, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

const byId = (id) => document.getElementById(id);
const note = (text) => element("p", { class: "note" }, text);

// Replaces what a section holds. `tools` go beside its title.
function fillSection(id, title, tools, ...content) {
  const heading = element("div", { class: "heading" }, element("h2", {}, title), tools);
  byId(id).replaceChildren(heading, element("div", {}, ...content));
}

// A piece of a track, from and to a fraction of its length.
function segment(from, to, colour, title) {
  const style = `left:${100 * from}%;width:${100 * (to - from)}%;background:${colour}`;
  return element("span", { style, title });
}

const track = (...segments) => element("span", { class: "track" }, ...segments);
const swatch = (colour) => element("i", { class: "swatch", style: `background:${colour}` });

const numberFormat = new Intl.NumberFormat("en");
const formatNumber = (value) => numberFormat.format(value);
const counted = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatBytes(bytes) {
  if (bytes < 1024) return `${Math.round(bytes)} B`;
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

function formatSeconds(seconds) {
  if (seconds >= 120) return `${(seconds / 60).toFixed(1)} min`;
  return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
}

const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const largest = (items, valueOf) => items.reduce((most, item) => Math.max(most, valueOf(item)), 0);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
