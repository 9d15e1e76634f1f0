// Building the page. Text enters it only as text nodes and attribute values.

/** An element from "tag.class.class", optional attributes, and children. Null and false are left out. */
function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const isSvg = tag === "svg" || tag === "path";
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (isShown(value)) setAttribute(element, key, value);
  }
  for (const child of children.flat(Infinity)) if (isShown(child)) element.append(child);
  return element;
}

const isShown = (value) => value !== null && value !== undefined && value !== false && value !== "";

function setAttribute(element, key, value) {
  // The page's policy allows a style only through this property.
  if (key === "style") element.style.cssText = value;
  else element.setAttribute(key, value);
}

/** Give `parent` these children, keeping the nodes that it has, and with them the focus and any selection. */
function update(parent, ...children) {
  patch(parent, h("div", ...children));
}

function patch(old, fresh) {
  const wanted = [...fresh.childNodes];
  const present = [...old.childNodes];
  wanted.forEach((node, place) => {
    const there = present[place];
    if (!there) old.append(node);
    else if (there.isEqualNode(node)) return;
    else if (there.nodeName !== node.nodeName) there.replaceWith(node);
    else if (node.nodeType === Node.TEXT_NODE) there.data = node.data;
    else {
      for (const key of there.getAttributeNames()) if (!node.hasAttribute(key) && key !== "open") there.removeAttribute(key);
      for (const { name, value } of node.attributes) if (there.getAttribute(name) !== value && name !== "open") setAttribute(there, name, value);
      patch(there, node);
    }
  });
  for (const node of present.slice(wanted.length)) node.remove();
}

function section(title, ...content) {
  return h("section", h("h2", title), ...content);
}

function empty(text) {
  return h("p.empty", text);
}

function facts(pairs) {
  return h("dl.panel.facts", Object.entries(pairs).map(([label, text]) => [h("dt", label), h("dd", text)]));
}

function stat(label, value, remark) {
  return h("div", h("dt", label), h("dd", h("b", value), h("small", remark || "\u00a0")));
}

function tabs(entries) {
  const tab = ({ label, href, current, count }) => h("a", { href, "aria-current": current && "page" }, label, count > 0 && h("small", number(count)));
  return h("nav.tabs", { "aria-label": "Views" }, entries.map(tab));
}

function searchBox(label, onChange) {
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, value: route().query.q });
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (!input.isConnected) return;
      setQuery({ q: input.value });
      onChange();
    }, 120);
  });
  return input;
}

/** Where `wanted` stands in a text, in any letter case. */
function matches(text, wanted, most = 1000) {
  const found = [];
  if (!wanted) return found;
  for (const match of text.matchAll(new RegExp(wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi"))) {
    if (found.push([match.index, match.index + match[0].length]) >= most) break;
  }
  return found;
}

function marked(text, wanted) {
  let done = 0;
  const nodes = matches(text, wanted).flatMap(([start, end]) => {
    const before = text.slice(done, start);
    done = end;
    return [before, h("mark", text.slice(start, end))];
  });
  return [...nodes, text.slice(done)];
}

// Figures, spelled as in the terminal.

const NOTHING = "–";
const number = (value) => String(value).replace(/\B(?=(\d{3})+$)/g, ",");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (value, digits) => String(Number(value.toPrecision(digits)));
const sum = (values) => values.reduce((total, value) => total + (value ?? 0), 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value ?? 0), 0);

function score(value) {
  if (!isShown(value)) return NOTHING;
  if (Math.abs(value) >= 1e5) return Math.abs(value) < 1e9 ? value.toFixed(0) : value.toPrecision(4);
  return String(Number(value.toFixed(5)));
}

function duration(seconds) {
  if (!isShown(seconds)) return NOTHING;
  if (seconds < 59.5) return `${seconds < 10 ? Number(seconds.toFixed(1)) : Math.round(seconds)}s`;
  const whole = Math.round(seconds);
  const [large, small, units] = whole < 3600 ? [Math.floor(whole / 60), whole % 60, "ms"] : [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, "hm"];
  return number(large) + units[0] + (small ? String(small).padStart(2, "0") + units[1] : "");
}

function dollars(cost) {
  if (!isShown(cost)) return NOTHING;
  return "$" + (cost >= 0.1 || !cost ? cost.toFixed(2).replace(/^\d+/, number) : rounded(cost, 2));
}

function size(bytes) {
  const power = Math.min(4, Math.max(0, Math.floor(Math.log2(bytes * 1.024 || 1) / 10)));
  return `${rounded(bytes / 1024 ** power, 3)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function short(count) {
  const power = Math.min(3, Math.floor(Math.log10(count || 1) / 3));
  return rounded(count / 1000 ** power, 3) + ["", "k", "M", "B"][power];
}
