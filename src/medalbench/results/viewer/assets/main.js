// The frame of the page: which view an address shows, the keyboard, and the tip at the pointer.

const KEYS = [["j", "next attempt"], ["k", "previous"], ["1–6", "tabs"], ["/", "search"], ["Esc", "up"], ["arrows", "move in the grid"]];
const [crumbs, notice, tip] = [h("nav.crumbs", { "aria-label": "You are here" }), h("p.alert", { role: "alert" }), h("div.tip", { "aria-hidden": true })];
let main = h("main");
let leaving = new AbortController();
let runs;
// Settles once the current view is on the page, where it can be scrolled.
let onPage;
// By address: where the page was scrolled to when it was left, and the link that had the focus.
const leftAt = new Map();

function notify(text) {
  update(notice, text);
}

async function show({ oldURL } = {}) {
  const focused = document.activeElement;
  const keep = focused?.dataset.keep ?? (focused?.closest(".tabs") && "tab");
  if (oldURL) leftAt.set(oldURL, { top: scrollY, href: focused?.getAttribute("href") });
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  // The new view is built out of sight, so that the old one stays until it is ready.
  const [fresh, top] = [h("main", { tabindex: -1 }), scrollY];
  onPage = new Promise((resolve) => fresh.addEventListener("shown", resolve));
  try {
    runs ??= await load(["runs"]);
    if (!route().parts.length && runs.length === 1) history.replaceState(null, "", link(runs, route().query));
    await viewOf(route().parts, fresh, signal);
  } catch (error) {
    fresh.replaceChildren(h("p.notice", reasonOf(error), " ", h("a", { href: link([]) }, "Go to the start")));
  }
  if (signal.aborted) return;
  main.replaceWith(fresh);
  main = fresh;
  notify("");
  drawCrumbs(route().parts);
  hideTip();
  // A link that only changes part of a view, such as a tab or a filter, keeps the place and the focus.
  const before = keep ? { top } : leftAt.get(location.href);
  const links = [...main.querySelectorAll(keep === "tab" ? ".tabs [aria-current]" : "a")];
  const target = links.find((one) => (keep ? keep === "tab" || one.dataset.keep === keep : one.getAttribute("href") === before?.href));
  if (oldURL) (target ?? main).focus({ preventScroll: true });
  scrollTo(0, before?.top ?? 0);
  main.dispatchEvent(new Event("shown"));
}

function viewOf([run, competition, seed, tab], place, signal) {
  if (!run) return showRuns(place, signal);
  if (seed === undefined && (competition ?? "report") === "report") return showRun(place, signal, run, competition);
  if (/^seed-\d+$/.test(seed)) return showAttempt(place, signal, run, competition, Number(seed.slice(5)), tab);
  throw new Refusal("There is no such page.");
}

function drawCrumbs([run, competition, seed]) {
  const trail = [["medalbench", link([])], run && [run, link([run], filters.get(run))]].filter(Boolean);
  update(crumbs, trail.map(([name, href]) => h("a", { href }, name)), LIVE && h("span.live", "live"));
  document.title = [seed && `${competition}/${seed}`, run, "medalbench"].filter(Boolean).join(" · ");
}

function goUp() {
  const [run, competition] = route().parts;
  if (competition) location.hash = link([run], filters.get(run));
  else if (run && runs.length > 1) location.hash = link([]);
}

function moveInGrid(cell, key) {
  const [row, place] = [cell.closest(".row"), [...cell.parentNode.children].indexOf(cell)];
  const inRow = (other) => other?.querySelectorAll(".cells")[[...row.querySelectorAll(".cells")].indexOf(cell.parentNode)]?.children[place];
  const moves = { ArrowLeft: cell.previousSibling, ArrowRight: cell.nextSibling, ArrowUp: inRow(row?.previousSibling), ArrowDown: inRow(row?.nextSibling) };
  moves[key]?.focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input")) return void (key === "Escape" && !target.value && target.blur());
  if (key === "Escape") goUp();
  else if (key === "/" && main.querySelector("input")) main.querySelector("input").focus();
  else if (key === "j" || key === "k") main.querySelector(`[aria-keyshortcuts="${key}"]`)?.click();
  else if (/^[1-9]$/.test(key)) main.querySelectorAll(".tabs a")[key - 1]?.click();
  else if (key.startsWith("Arrow") && target.matches("a.cell")) moveInGrid(target, key);
  else return;
  event.preventDefault();
});

function showTip({ target, type }) {
  const owner = target.closest?.("[data-tip]");
  if (!owner || (type === "focusin" && !owner.matches(":focus-visible"))) return hideTip();
  const [first, ...rest] = owner.getAttribute("aria-label").split("\n");
  update(tip, h("b", first), rest.map((line) => h("div", line.slice(0, 300))));
  tip.hidden = false;
  const box = owner.getBoundingClientRect();
  const left = Math.max(8, Math.min(box.left + box.width / 2 - tip.offsetWidth / 2, document.documentElement.clientWidth - tip.offsetWidth - 8));
  const top = box.bottom + tip.offsetHeight + 16 < innerHeight ? box.bottom + 8 : box.top - tip.offsetHeight - 8;
  tip.style.cssText = `left: ${left + scrollX}px; top: ${top + scrollY}px`;
}

function hideTip() {
  tip.hidden = true;
  tip.style.cssText = "";
}

for (const type of ["mouseover", "focusin"]) document.addEventListener(type, showTip);
addEventListener("hashchange", show);
history.scrollRestoration = "manual";
hideTip();
document.body.append(crumbs, notice, main, h("footer", KEYS.map(([key, meaning]) => h("span", h("kbd", key), meaning))), tip);
show();
