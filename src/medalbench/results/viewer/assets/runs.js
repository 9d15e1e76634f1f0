// Several runs: a line for each, the verdict on two of them, and their attempts competition by competition.

const MOST_COLUMNS = 4;

async function showRuns(main, signal) {
  const problems = new Map();
  let verdict = {};
  const draw = (names) => {
    if (signal.aborted) return;
    const { query } = route();
    const sound = names.filter((name) => !problems.has(name));
    const a = sound.includes(query.a) ? query.a : sound.find((name) => name !== query.b);
    const b = sound.includes(query.b) && query.b !== a ? query.b : sound.find((name) => name !== a);
    const columns = [a, b, ...(sound.length <= MOST_COLUMNS ? sound : [])].filter((name, place, all) => name && all.indexOf(name) === place);
    const withReports = columns.filter(reportOf).map((name) => [name, reportOf(name)]);
    update(main,
      h("header", h("h1", counted(names.length, "run"))),
      h("div.panel.runs", runsHead(), names.map((name) => (problems.has(name) ? h("div.row.broken", h("b", name), problems.get(name)) : runLine(grids.get(name), a, b)))),
      b && comparison(a, b, verdict.value, sound.length),
      a && byCompetition(columns.map((name) => grids.get(name)), verdict.value?.moved ?? {}),
      scalingCharts(withReports),
    );
    return [a, b];
  };
  const addFigures = async (names, [a, b] = []) => {
    const state = b && [a, b].map((name) => stateOf(grids.get(name))).join();
    if (b && verdict.state !== state && ![a, b].some((name) => grids.get(name).sequential)) {
      verdict.state = state;
      verdict.value = await load(["compare", a, b]).catch((error) => ({ headline: "There is no verdict.", sentences: [reasonOf(error)], moved: {}, tables: [] }));
    }
    for (const name of names) if (!problems.has(name) && !signal.aborted) await loadReport(grids.get(name));
    draw(names);
  };
  await keepFresh(signal, async () => {
    const names = await load(["runs"]);
    for (const name of names) {
      await loadGrid(name).then(() => problems.delete(name), (error) => (error instanceof Refusal ? problems.set(name, error.message) : Promise.reject(error)));
    }
    const figures = addFigures(names, draw(names)).catch((error) => notify(reasonOf(error)));
    if (!LIVE) await figures;
  }, 3 * POLL_MILLISECONDS);
}

function runsHead() {
  return h("div.row.head", h("div", "Compare"), h("div", "Run"), h("div.figure", "Any medal"), h("div.figure", "Done"), h("div.figure", "Cost"));
}

function runLine(grid, a, b) {
  const { name, cells } = grid;
  const side = (letter, current, query) =>
    h("a.side", { href: link([], query), "aria-current": current, "aria-label": `Compare ${name} as ${letter}`, "data-keep": letter + name }, letter);
  const [done, running] = [cells.filter((cell) => cell.final).length, cells.filter(isUnderWay).length];
  return h("div.row",
    h("div.sides", side("A", name === a, { a: name, b: name === b ? a : b }), side("B", name === b, { a: name === a ? b : a, b: name })),
    h("div.name", h("a", { href: link([name]) }, name), h("small", [grid.agent, ...grid.models, scopeOf(grid)].filter(Boolean).join(" · "))),
    h("div.figure", h("b", rateOf(grid)), h("small", intervalOf(grid))),
    h("div.figure", `${number(done)} of ${number(cells.length)}`, h("small", running ? `${number(running)} running` : done < cells.length && "unfinished")),
    h("div.figure", costOf(cells)),
  );
}

function comparison(a, b, verdict, count) {
  if ([a, b].some((name) => grids.get(name).sequential)) return h("p.notice", NO_RATE);
  const unfinished = [a, b].filter((name) => grids.get(name).cells.some((cell) => !cell.final));
  const notes = (name, letter) => {
    const all = reportOf(name)?.notes ?? [];
    return all.length > 0 && h("details.remarks", h("summary", h("b", `Notes on ${letter}`), [...new Set(all.map((note) => note.kind))].join(" · ")), noteList(all));
  };
  return h("div",
    section("Is B better than A?",
      h("div.panel.verdict",
        h("h3", verdict?.headline ?? "Comparing…"),
        h("p", verdict?.sentences.join(" ")),
        count > 2 && h("p", "This test is of one pair alone. `medalbench report` tests all pairs, and corrects for their number."),
        unfinished.length > 0 && h("p", h("b", `Unfinished: ${unfinished.join(", ")}. `), "An attempt without a final result counts as no medal."),
      ),
      notes(a, "A"),
      notes(b, "B"),
    ),
    verdict?.tables.map((one) => table({ ...one, header: ["", `A: ${a}`, `B: ${b}`] })),
  );
}

/** The competitions that moved come first, from B's largest gain to its largest loss. */
function byCompetition(columns, moves) {
  const [moved, cells] = [new Map(Object.entries(moves)), columns.map(cellsByCompetition)];
  const names = [...new Set(columns.flatMap((grid) => grid.competitions))].sort();
  names.sort((x, y) => moved.has(y) - moved.has(x) || (moved.get(y) ?? 0) - (moved.get(x) ?? 0));
  const label = (grid, place) => `${["A: ", "B: "][place] ?? ""}${grid.name}`;
  const side = (name) => (grid, place) => {
    const own = cells[place].get(name);
    return h("div.side-by-side",
      h("small.column", label(grid, place)),
      own ? [h("div.cells", own.map((cell) => cellLink(cell, link(partsOf(grid.name, cell))))), h("small", score(bestOf(own, scaleOf(grid, name))))] : h("small", "not in this run"),
    );
  };
  const rows = names.map((name) => {
    const points = moved.get(name);
    return h(points ? `div.row.moved.${points > 0 ? "up" : "down"}` : "div.row",
      h("div.name", name),
      h("div.figure.move", points && `${points > 0 ? "▲ +" : "▼ −"}${Math.abs(points).toFixed(0)}`),
      columns.map(side(name)),
    );
  });
  const head = h("div.row.head", h("div", "Competition"), h("div.figure", columns.length > 1 && "B − A"), columns.map((grid, place) => h("div", label(grid, place))));
  return section("By competition",
    h("div.panel.paired", { style: `--columns: ${columns.length}` }, head, rows),
    h("p.caption", "Each square is a seed, and the figure beside them is their best score. B − A is the change of the medal rate, in points."),
  );
}
