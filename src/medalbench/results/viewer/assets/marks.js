// How an attempt's standing is shown: its sign, its words, and its place among the medal thresholds.

const MARKS = {
  gold: ["G", "Gold"],
  silver: ["S", "Silver"],
  bronze: ["B", "Bronze"],
  above: ["+", "Above median"],
  below: ["·", "At or below median"],
  invalid: ["I", "Invalid"],
  failed: ["×", "Crashed"],
  missing: ["–", "No submission"],
  timed_out: ["T", "Out of time"],
  out_of_memory: ["M", "Out of memory"],
  over_budget: ["$", "Over budget"],
  cancelled: ["C", "Cancelled"],
  disqualified: ["D", "Disqualified"],
  error: ["!", "Harness error"],
  running: ["", "Running"],
  grading: ["", "Grading"],
  queued: ["", "Queued"],
  waiting: ["", "Not begun"],
  interrupted: ["‖", "Stopped"],
  damaged: ["?", "Damaged"],
  absent: ["?", "No result"],
};
const MEDALS = ["gold", "silver", "bronze"];
const LEVELS = ["median", "bronze", "silver", "gold"];
const ZONES = ["below", "above", "bronze", "silver", "gold"];

const wordsOf = (mark) => MARKS[mark][1];
const hasMedal = (cell) => MEDALS.includes(cell.mark);
const isUnderWay = (cell) => cell.mark === "running" || cell.mark === "grading";
const nameOf = (cell) => `${cell.competition}/seed-${cell.seed}`;
const partsOf = (run, cell) => [run, cell.competition, `seed-${cell.seed}`];

function sign(mark) {
  return h(`i.cell.${mark}`, { "aria-hidden": true }, mark === "valid" ? "✓" : MARKS[mark][0]);
}

function badge(mark) {
  return h("span.badge", sign(mark), wordsOf(mark));
}

function cellLink(cell, href, current = false) {
  const figures = [isShown(cell.score) && `score ${score(cell.score)}`, cell.seconds && duration(cell.seconds), isShown(cell.cost) && dollars(cell.cost)];
  const label = [`${nameOf(cell)}: ${wordsOf(cell.mark)}`, figures.filter(Boolean).join(" · "), cell.why, cell.last_line].filter(Boolean).join("\n");
  return h(`a.cell.${cell.mark}`, { href, "aria-label": label, "data-tip": true, "aria-current": current && "page" }, MARKS[cell.mark][0]);
}

function cellsByCompetition(grid) {
  const rows = new Map(grid.competitions.map((name) => [name, []]));
  for (const cell of grid.cells) rows.get(cell.competition).push(cell);
  return rows;
}

const scoresOf = (cells) => cells.filter((cell) => isShown(cell.score) && cell.mark !== "disqualified").map((cell) => cell.score);

function bestOf(cells, scale) {
  return scoresOf(cells).sort((a, b) => (scale?.lower_is_better ? a - b : b - a))[0];
}

/** The index in ZONES of what a score earns. */
function zoneOf(value, { thresholds, lower_is_better }) {
  const lead = (threshold) => (lower_is_better ? threshold - value : value - threshold);
  return 1 + thresholds.findLastIndex((threshold, level) => (level ? lead(threshold) >= 0 : lead(threshold) > 0));
}

/** From 0 to 1 along five equal zones. The two outer ones have no end, so there a score only nears the edge. */
function position(value, scale) {
  const [zone, { thresholds }] = [zoneOf(value, scale), scale];
  let share = (value - thresholds[zone - 1]) / (thresholds[zone] - thresholds[zone - 1]);
  if (zone === 0 || zone === 4) {
    const beyond = Math.abs(value - thresholds[zone && 3]);
    share = beyond / (beyond + Math.abs(thresholds[3] - thresholds[0]) || 1);
    if (zone === 0) share = 1 - share;
  }
  return (zone + 0.08 + 0.84 * Math.min(Math.max(Number.isNaN(share) ? 0.5 : share, 0), 1)) / 5;
}

const percent = (share) => `${(100 * share).toFixed(2)}%`;

function zoneBar(cells, scale) {
  if (!scale) return h("div.scale");
  const dots = [...new Set(scoresOf(cells))].map((value) => h("i", { style: `left: ${percent(position(value, scale))}` }));
  return h("div.scale", h("div.zones", { "aria-hidden": true }, dots), h("div.ticks", scale.thresholds.map((value) => h("span", score(value)))));
}
