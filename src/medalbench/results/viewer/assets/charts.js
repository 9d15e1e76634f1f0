// Charts. Lines are SVG that stretches and labels are HTML, so that they keep their size at any width.

/** All places are shares from 0 to 1, from the lower left. `lines` are {points, colour, steps, filled}. */
function chart({ title, remark, lines, dots = [], yTicks, xTicks, zones = false }) {
  const place = (x, y) => `left: ${percent(x)}; bottom: ${percent(y)}`;
  const plot = h(
    zones ? "div.plot.zoned" : "div.plot",
    yTicks.map(([y, text, name]) => h("span.y", { style: `bottom: ${percent(y)}` }, h("span", text), name && h("em", name))),
    xTicks.map(([x, text]) => h("span.x", { style: `left: ${percent(x)}` }, text)),
    h("svg", { viewBox: "0 0 1000 1000", preserveAspectRatio: "none", "aria-hidden": true }, lines.map(pathOf)),
    dots.map(({ x, y, label, href, mark }) =>
      h(`${href ? "a" : "i"}.dot.${mark ?? "plain"}`, { style: place(x, y), href, role: !href && "img", "aria-label": label, "data-tip": true }),
    ),
  );
  return h("figure.panel", h("figcaption", h("h3", title), remark && h("small", remark)), plot);
}

function pathOf({ points, colour = 0, steps, filled }) {
  const at = points.map(([x, y]) => [(1000 * x).toFixed(1), (1000 - 1000 * y).toFixed(1)]);
  if (!at.length) return null;
  const d = at.map(([x, y], index) => (!index ? `M${x} ${y}` : steps ? `H${x}V${y}` : `L${x} ${y}`)).join("");
  return [filled && h(`path.area.line${colour}`, { d: `${d}V1000H${at[0][0]}Z` }), h(`path.line${colour}`, { d })];
}

const evenTicks = (top, write) => [0, 0.5, 1].map((share) => [share, share ? write(share * top) : "0"]);

/** The first of 1, 2, 4, 6, 8, 10, 20... units that is no less than `value`. */
function roundTop(value, unit = 1) {
  const power = unit * 10 ** Math.floor(Math.log10(value / unit || 1));
  return power * [1, 2, 4, 6, 8, 10].find((step) => step * power >= value * 0.9999);
}

/** Snapshots and the final score. Between two medal lines the scale is linear, and better is always up. */
function scoreChart(page, scale, hrefAt) {
  const { cell } = page;
  const moments = page.snapshots.filter((one, index) => isShown(one.score) && one.score !== page.snapshots[index - 1]?.score);
  if (isShown(cell.score)) moments.push({ seconds: cell.seconds ?? 0, score: cell.score, final: true });
  if (!moments.length) return null;
  const end = largest([cell.seconds, ...moments.map((one) => one.seconds)]) || 1;
  const sorted = moments.map((one) => one.score).sort((a, b) => a - b);
  const [low, high] = [sorted[0], sorted.at(-1)];
  const height = (value) => (scale ? position(value, scale) : high > low ? 0.1 + (0.8 * (value - low)) / (high - low) : 0.5);
  const dots = moments.map((one) => {
    const mark = scale && ZONES[zoneOf(one.score, scale)];
    const label = `${one.final ? "Final score" : "Snapshot"} at ${duration(one.seconds)}: ${score(one.score)}${mark ? `\n${wordsOf(mark)}` : ""}`;
    return { x: one.seconds / end, y: height(one.score), label, mark, href: hrefAt(one.seconds) };
  });
  return chart({
    title: "Score over time",
    remark: scale && `${scale.lower_is_better ? "lower" : "higher"} is better`,
    zones: Boolean(scale),
    lines: [{ points: [...dots.map(({ x, y }) => [x, y]), [1, dots.at(-1).y]], steps: true, colour: "ink" }],
    dots,
    yTicks: scale ? scale.thresholds.map((value, level) => [(level + 1) / 5, score(value), LEVELS[level]]) : [...new Set([low, high])].map((value) => [height(value), score(value)]),
    xTicks: evenTicks(end, duration),
  });
}

function resourceCharts({ samples, cell }) {
  const end = largest([cell.seconds, samples.at(-1)?.seconds]) || 1;
  const kinds = [
    ["CPU", "cpus", (cores) => rounded(cores, 3), " cores"],
    ["Memory", "memory_bytes", size, ""],
    ["GPU", "gpu_percent", (value) => `${Math.round(value)}%`, ""],
    ["GPU memory", "gpu_memory_bytes", size, ""],
  ];
  return kinds.map(([title, field, write, unit]) => {
    const known = samples.filter((sample) => isShown(sample[field]));
    if (!known.length) return null;
    const peak = largest(known.map((sample) => sample[field]));
    const top = field === "gpu_percent" ? 100 : write === size ? 2 ** Math.ceil(Math.log2(peak || 2)) : roundTop(Math.max(peak, 1));
    // A sample tells of the time before it.
    const points = [[0, known[0][field] / top], ...known.map((sample) => [sample.seconds / end, sample[field] / top])];
    const yTicks = [[0, "0"], [1, write(top)]];
    return chart({ title, remark: `peak ${write(peak)}${unit}`, lines: [{ points, filled: true }], yTicks, xTicks: evenTicks(end, duration) });
  });
}

/** The medal rate by attempts, time and cost, with a line for each of `named`, which are [name, report]. */
function scalingCharts(named) {
  const fromSteps = (steps) => steps.map((step) => [step.at, step.any_medal]);
  const kinds = [
    ["More attempts (pass@k)", "A medal in at least one of k attempts. Only the answers tell in which.", "one seed", String,
      (report) => (report.pass_at_k.length > 1 ? report.pass_at_k.map((rate, index) => [index + 1, rate]) : [])],
    ["More time", "Any medal, had each attempt stopped then with its latest snapshot.", "no snapshots", duration, (report) => fromSteps(report.by_time)],
    ["More spending", "Any medal, had each attempt stopped at that cost.", "no snapshots with a cost", dollars, (report) => fromSteps(report.by_cost)],
  ];
  const figures = kinds.map(([title, caption, lack, write, curveOf], kind) => {
    const curves = named.map(([, report]) => curveOf(report));
    if (!curves.flat().length) return null;
    const [start, end] = [kind ? 0 : 1, largest(curves.flat().map(([x]) => x))];
    const top = Math.min(100, roundTop(largest([5, ...curves.flat().map(([, y]) => y)])));
    const scaled = ([x, y]) => [(x - start) / (end - start), y / top];
    const figure = chart({
      title,
      lines: curves.map((curve, colour) => ({ points: curve.map(scaled), colour: colour % 6, steps: kind > 0 })),
      yTicks: evenTicks(top, (rate) => `${rate}%`),
      xTicks: kind ? evenTicks(end, write) : [...new Set([1, Math.ceil(end / 2), end])].map((k) => [scaled([k, 0])[0], `k = ${k}`]),
    });
    const absent = named.filter((_, place) => !curves[place].length).map(([name]) => name);
    figure.append(h("p.caption", caption, absent.length > 0 && ` Not drawn, with ${lack}: ${absent.join(", ")}.`));
    return figure;
  });
  if (!figures.some(Boolean)) return null;
  const legend = named.length > 1 && h("p.legend", named.map(([name], colour) => h("span", h(`i.line${colour % 6}`), name)));
  return section("Scaling", legend, h("div.charts", figures));
}
