// One attempt: how it stands and why, above its tabs.

const drawn = (content) => (place) => (page, scale, hrefAt) => update(place, content(page, scale, hrefAt));
const TABS = {
  conversation: { label: "Conversation", open: conversationTab, hasRail: true },
  log: { label: "Log", open: logTab, hasRail: true },
  code: { label: "Code", open: codeTab, count: (page) => page.code.length },
  validations: { label: "Validations", open: drawn(validationsTab), count: (page) => page.validations.length },
  progress: { label: "Score and resources", open: drawn(progressTab) },
  details: { label: "Details", open: drawn(detailsTab), count: (page) => page.findings.length },
};

async function showAttempt(main, signal, run, competition, seed, chosenTab) {
  const [where, parts, { query }] = [[run, competition, seed], partsOf(run, { competition, seed }), route()];
  const [top, place, rail] = [h("div"), h("div.tab"), h("aside", { "aria-label": "Score and resources" })];
  let [page, opened, refreshTab] = [];
  main.append(top, h("div.columns", place, rail));

  const draw = () => {
    if (signal.aborted) return;
    const scale = page.scale ?? scaleOf(grids.get(run), competition);
    // An attempt that is opened before its first model call turns to the conversation when that comes.
    const tab = Object.hasOwn(TABS, chosenTab) ? chosenTab : !page.number ? "details" : page.has_calls ? "conversation" : "log";
    const hrefAt = (seconds) => page.has_calls && link([...parts, "conversation"], { try: query.try, at: seconds });
    const entries = Object.entries(TABS).map(([name, { label, count }]) => ({ label, href: link([...parts, name], { try: query.try }), current: name === tab, count: count?.(page) }));
    update(top, attemptHeader(run, page, scale, chosenTab), tabs(entries));
    update(rail, TABS[tab].hasRail && [scoreChart(page, scale, hrefAt), resourceCharts(page)]);
    if (opened?.tab !== tab || opened.number !== page.number) {
      opened?.left.abort();
      opened = { tab, number: page.number, left: new AbortController() };
      place.replaceChildren(h("div"));
      const open = !page.number && tab !== "details" ? drawn(() => empty("This attempt has no files.")) : TABS[tab].open;
      refreshTab = open(place.firstChild, AbortSignal.any([signal, opened.left.signal]), where, page.number);
    }
    return refreshTab(page, scale, hrefAt);
  };
  await keepFresh(signal, async () => {
    page = await load(["attempt", ...where], { try: query.try });
    const cells = grids.get(run)?.cells ?? [];
    const place = cells.findIndex((cell) => nameOf(cell) === nameOf(page.cell));
    if (place >= 0 && !query.try) cells[place] = page.cell;
    await draw();
  });
  // The other attempts and the metric's name can come later.
  const around = async () => {
    const grid = grids.get(run) ?? (await loadGrid(run));
    draw();
    if (!reportOf(run)) await loadReport(grid).then(draw);
  };
  afterDrawing(around, signal);
}

function attemptHeader(run, page, scale, tab) {
  const { cell } = page;
  const grid = grids.get(run);
  const hrefOf = (other) => link([...partsOf(run, other), ...(tab ? [tab] : [])]);
  const seeds = grid ? cellsByCompetition(grid).get(cell.competition) : [];
  const latest = page.snapshots.findLast((one) => isShown(one.score));
  const hasScore = isShown(cell.score);
  const metric = reportOf(run)?.competitions[cell.competition]?.metric;
  const rank = page.rank && page.teams && (page.rank <= page.teams ? `rank ${number(page.rank)} of ${number(page.teams)}` : `behind all ${number(page.teams)} teams`);
  const figure = (label, value, remark) => h("div", h("dt", label), h("dd", h("b", value), remark && h("small", remark)));
  const tries = Array.from({ length: page.tries }, (_, index) => index + 1).filter(() => LIVE && page.tries > 1);
  return [
    h("header.attempt",
      h("h1", cell.competition, h("span.muted", `/seed-${cell.seed}`)),
      h("nav.cells", { "aria-label": "Seeds" }, seeds.length > 1 && seeds.map((other) => cellLink(other, hrefOf(other), other.seed === cell.seed))),
      h("nav.neighbours", { "aria-label": "Other attempts" }, grid?.cells.length > 1 && neighbours(grid, cell, hrefOf)),
    ),
    h("div.panel.outcome",
      h("div.standing",
        h("div.why", badge(cell.mark), h("p", cell.why)),
        h("dl",
          (hasScore || latest) && figure(hasScore ? metric ?? "Score" : "Latest snapshot", score(hasScore ? cell.score : latest.score), rank),
          scale && !hasMedal(cell) && figure("Bronze at", score(scale.thresholds[1])),
          cell.seconds > 0 && figure("Time", duration(cell.seconds)),
          cell.tokens > 0 && figure("Cost", isShown(cell.cost) ? dollars(cell.cost) : "unknown", `${short(cell.tokens)} tokens`),
        ),
      ),
      page.last_lines.length > 0 && h("div.last-lines", { role: "group", "aria-label": "The last lines of its output" }, h("pre", page.last_lines.join("\n"))),
    ),
    h("nav.chips.tries", { "aria-label": "Tries" }, tries.map((one) => h("a.chip", { href: link(route().parts, { try: one < page.tries && one }), "aria-current": one === page.number }, `Try ${one}`))),
  ];
}

function neighbours(grid, cell, hrefOf) {
  const placeIn = (cells) => cells.findIndex((other) => nameOf(other) === nameOf(cell));
  const cells = [chosenCells(grid, filters.get(grid.name)), chosenCells(grid)].find((some) => placeIn(some) >= 0);
  const place = placeIn(cells);
  const button = (other, label, key, arrow) =>
    other ? h("a.button", { href: hrefOf(other), "aria-label": `${label} attempt (${key})`, "aria-keyshortcuts": key, "data-tip": true }, arrow) : h("span.button.off", { "aria-hidden": true }, arrow);
  return [h("small", `${number(place + 1)} of ${number(cells.length)}`), button(cells[place - 1], "Previous", "k", "‹"), button(cells[place + 1], "Next", "j", "›")];
}

function validationsTab({ validations }) {
  if (!validations.length) return empty("The agent has not asked whether a submission is valid.");
  const rows = validations.map((one) => [duration(one.seconds ?? 0), one.valid ? "Valid" : one.valid === null ? "Not checked" : "Invalid", one.message, size(one.size ?? 0)]);
  return table({ title: "What the agent was told", header: ["At", "Verdict", "Message", "Size"], rows, text_columns: 3 });
}

function progressTab(page, scale, hrefAt) {
  const [scores, resources] = [scoreChart(page, scale, hrefAt), resourceCharts(page).filter(Boolean)];
  const words = { missing: "No submission", invalid: "Invalid", error: "Not graded" };
  const standing = (one) => words[one.status] ?? (scale && isShown(one.score) ? wordsOf(ZONES[zoneOf(one.score, scale)]) : "Valid");
  const rows = page.snapshots.map((one) => [duration(one.seconds), standing(one), score(one.score), short(one.tokens), dollars(one.cost)]);
  const caption = rows.length ? "Each band between two medal lines has its own scale. The agent never sees these scores." : "For scores along the way, run with --snapshot-every.";
  return [
    h("div.wide", scores ?? empty("There is no score."), h("p.caption", caption)),
    resources.length ? h("div.charts", resources) : empty("No use of CPU, memory or GPU is on record."),
    rows.length > 0 && table({ title: "Snapshots", header: ["At", "Standing", "Score", "Tokens", "Cost"], rows, text_columns: 2 }),
  ];
}

function detailsTab(page, scale) {
  const thresholds = scale && `${LEVELS.map((level, place) => `${level} ${score(scale.thresholds[place])}`).join(", ")}; ${scale.lower_is_better ? "lower" : "higher"} is better`;
  const report = reportOf(route().parts[0]);
  const about = report?.competitions[page.cell.competition];
  const pairs = Object.entries({ Command: report?.card.Command, Metric: about?.metric, Thresholds: thresholds, "Known leak": about?.leaks?.join("\n"), ...page.facts }).filter(([, text]) => text);
  return [
    page.findings.length > 0 && section("Audit findings", page.findings.map(({ heading, text }) => h("div.call", h("div.tool", h("b", heading)), h("div.passage.result", text)))),
    pairs.length ? facts(Object.fromEntries(pairs)) : empty("Nothing is on record yet."),
  ];
}
