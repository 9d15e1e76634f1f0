// A run: its grid of competitions by seeds, and the list of its attempts.

const LISTED_AT_FIRST = 50;
const ROWS_OF_A_SCREEN = 12;
const ORDERS = {
  result: (a, b) => Object.keys(MARKS).indexOf(a.mark) - Object.keys(MARKS).indexOf(b.mark),
  time: (a, b) => (b.seconds ?? 0) - (a.seconds ?? 0),
  cost: (a, b) => (b.cost ?? 0) - (a.cost ?? 0) || (b.tokens ?? 0) - (a.tokens ?? 0),
};
// By run, the filter and order under which it was last seen. "Next attempt" keeps to them.
const filters = new Map();

async function showRun(main, signal, run, tab) {
  const [top, chips, body] = [h("div"), h("div.chips"), h("div")];
  // A large grid's first screen is drawn before the rest, unless the reader comes back to a place in it.
  let isWhole = !LIVE || filters.has(run);
  const draw = () => {
    if (signal.aborted) return;
    const [grid, report, { query }] = [grids.get(run), reportOf(run), route()];
    update(top, runHeader(grid, report), tabs([
      { label: "Attempts", href: link([run], filters.get(run)), current: !tab },
      { label: "Report", href: link([run, "report"]), current: tab === "report" },
    ]));
    if (tab) return update(body, reportTab(grid, report));
    filters.set(run, query);
    update(chips, markChips(grid, query));
    const hasGrid = !query.q && !query.show;
    if (hasGrid && !isWhole && grid.competitions.length > ROWS_OF_A_SCREEN) update(body, competitionGrid(grid, report, ROWS_OF_A_SCREEN));
    else update(body, hasGrid && competitionGrid(grid, report), attemptList(grid, query));
  };
  main.append(top, tab ? "" : h("div.toolbar", chips, searchBox("Filter by name or cause", draw)), body);
  await keepFresh(signal, async () => {
    const grid = await loadGrid(run);
    const drawRest = async () => {
      if (!isWhole) {
        isWhole = true;
        draw();
      }
      if ((await loadReport(grid)) !== drawnReport) draw();
    };
    const drawnReport = reportOf(run);
    if (LIVE) afterDrawing(drawRest, signal);
    else await loadReport(grid);
    draw();
  }, 2 * POLL_MILLISECONDS);
}

function runHeader(grid, report) {
  const { cells } = grid;
  const count = (mark) => cells.filter((cell) => cell.mark === mark).length;
  const [done, running] = [cells.filter((cell) => cell.final).length, cells.filter(isUnderWay).length];
  const [seconds, tokens] = [sum(cells.map((cell) => cell.seconds)), sum(cells.map((cell) => cell.tokens))];
  const going = [running && `${number(running)} running`, grid.active && grid.seconds_left && `${done ? "about" : "up to"} ${duration(grid.seconds_left)} left`];
  const kinds = [...new Set(report?.notes.map((note) => note.kind))];
  return [
    h("header", h("h1", grid.name), h("p.muted", [grid.agent, ...grid.models, scopeOf(grid), grid.date].filter(Boolean).join(" · "))),
    h("dl.panel.stats",
      stat("Any medal", rateOf(grid), intervalOf(grid)),
      stat("Medals", MEDALS.map((medal) => h("span.tally", { role: "img", "aria-label": `${count(medal)} ${medal}` }, sign(medal), number(count(medal)))),
        report?.percentile && `mean percentile ${report.percentile.mean.toFixed(1)}`),
      stat("Attempts done", [number(done), h("small", ` of ${number(cells.length)}`)], going.filter(Boolean).join(", ")),
      grid.agent && stat("Used", tokens ? costOf(cells) : duration(seconds), tokens && `${short(tokens)} tokens in ${duration(seconds)}`),
    ),
    h("div", unfinishedNotice(grid, cells.length - done, running)),
    !grid.sequential && h("details.remarks", { open: !LIVE && "open" }, h("summary", h("b", "Notes"), kinds.join(" · ")), report && noteList(report.notes)),
  ];
}

function costOf(cells) {
  const used = cells.filter((cell) => cell.tokens || isShown(cell.cost));
  return !used.length ? NOTHING : used.every((cell) => isShown(cell.cost)) ? dollars(sum(used.map((cell) => cell.cost))) : "cost unknown";
}

function unfinishedNotice(grid, open, running) {
  if (!open || !grid.agent || grid.sequential) return null;
  const stopped = LIVE && !grid.active && !running && " No runner is at work on it: go on with `medalbench resume`.";
  return h("p.notice", h("b", "This run is unfinished. "), `${counted(open, "attempt")} without a final result count${open === 1 ? "s" : ""} as no medal.`, stopped);
}

function markChips(grid, query) {
  return Object.keys(MARKS).map((mark) => {
    const [count, chosen] = [grid.cells.filter((cell) => cell.mark === mark).length, query.show === mark];
    const href = linkHere({ show: !chosen && mark });
    return (count > 0 || chosen) && h("a.chip", { href, "aria-current": chosen, "data-keep": mark }, sign(mark), wordsOf(mark), h("small", number(count)));
  });
}

function competitionGrid(grid, report, most = Infinity) {
  const rows = [...cellsByCompetition(grid)].slice(0, most).map(([name, cells]) => {
    const [scale, about] = [scaleOf(grid, name), report?.competitions[name]];
    const remark = [about?.metric, scale && (scale.lower_is_better ? "↓" : "↑"), about?.complexity && `· ${about.complexity} complexity`];
    const leak = about?.leaks?.length > 0 && h("span.leak", { "data-tip": true, role: "img", "aria-label": `Known leak\n${about.leaks.join("\n")}` }, " †");
    return h("div.row",
      h("div.name", h("a", { href: linkHere({ q: `${name}/` }) }, name), leak, h("small", remark.filter(Boolean).join(" ") || "\u00a0")),
      h("div.cells", cells.map((cell) => cellLink(cell, link(partsOf(grid.name, cell))))),
      h("div.figure.best", score(bestOf(cells, scale))),
      zoneBar(cells, scale),
      h("div.figure.used", grid.agent && [duration(sum(cells.map((cell) => cell.seconds)) || null), h("small", cells.some((cell) => cell.tokens) && costOf(cells))]),
    );
  });
  const levels = h("div.scale", h("div.ticks", LEVELS.map((level) => h("span", level))));
  const head = h("div.row.head", h("div", "Competition"), h("div", "Seeds"), h("div.figure.best", "Best score"), levels, h("div.figure.used", grid.agent && "Used"));
  return h("div.panel.grid", { style: `--seeds: ${Math.min(grid.seeds, 16)}` }, head, rows);
}

/** The attempts that a filter leaves, in the list's order. */
function chosenCells(grid, { q = "", show, sort } = {}) {
  const fits = (cell) => [nameOf(cell), wordsOf(cell.mark), cell.why, cell.last_line].join("\n").toLowerCase().includes(q.trim().toLowerCase());
  const cells = [...cellsByCompetition(grid).values()].flat().filter((cell) => (!show || cell.mark === show) && fits(cell));
  return Object.hasOwn(ORDERS, sort) ? cells.sort(ORDERS[sort]) : cells;
}

function attemptList(grid, query) {
  const cells = chosenCells(grid, query);
  const shown = query.all ? cells : cells.slice(0, LISTED_AT_FIRST);
  const order = (name, label, kind = "") =>
    h(`div${kind}`, h("a", { href: linkHere({ sort: name }), "aria-current": query.sort === name, "data-keep": label, "aria-label": `Sort by ${label}` }, label));
  const row = (cell) =>
    h("a.row", { href: link(partsOf(grid.name, cell)) },
      h("div.name", cell.competition, h("span.muted", `/seed-${cell.seed}`)),
      h("div", badge(cell.mark)),
      h("div.figure", score(cell.score)),
      h("div.figure", duration(cell.seconds)),
      h("div.figure", isShown(cell.cost) || !cell.tokens ? dollars(cell.cost) : `${short(cell.tokens)} tok`),
      h("div.why", h("span", cell.why), cell.last_line && h("code", cell.last_line)),
    );
  const head = h("div.row.head", order(undefined, "Attempt"), order("result", "Result"), h("div.figure", "Score"), order("time", "Time", ".figure"), order("cost", "Cost", ".figure"), h("div.why", "Why"));
  const filtered = query.q || query.show;
  return section(
    filtered ? [`${number(cells.length)} of ${counted(grid.cells.length, "attempt")} `, h("a", { href: link([grid.name]) }, "Show the grid")] : "Attempts",
    cells.length ? h("div.panel.list", head, shown.map(row)) : empty("No attempt fits."),
    shown.length < cells.length && h("p.caption", h("a", { href: linkHere({ all: 1 }), "data-keep": "all" }, `Show all ${number(cells.length)}`)),
  );
}
