// A run's figures: the tables and notes of `medalbench report`.

function table({ title, header, rows, caption, text_columns }) {
  const kind = (column) => (column < text_columns ? ".text" : header[column] === "Any medal" ? ".strong" : "");
  const cell = (text, column) => {
    if (!column) return h("th.text", { scope: "row" }, text);
    const [mean, error] = column < text_columns ? [text] : text.split(/(?= ±)/);
    return h(`td${kind(column)}`, mean, error && h("small", error));
  };
  const body = rows.map((row) => h(row[0] === "This report" ? "tr.strong" : "tr", row.map(cell)));
  const grid = h("table", h("thead", h("tr", header.map((name, column) => h(`th${kind(column)}`, { scope: "col" }, name)))), h("tbody", body));
  return section(title, h("div.panel.scrolls", { tabindex: 0, role: "group", "aria-label": title }, grid), caption && h("p.caption", caption));
}

function noteList(notes) {
  const names = (note) =>
    note.names.length > 6 ? h("details", h("summary", `Show all ${note.names.length}`), note.names.join("; ")) : h("p.muted", note.names.join("; "));
  return h("dl.notes", notes.map((note) => [h("dt", note.kind), h("dd", note.text, note.names.length > 0 && names(note))]));
}

const NO_RATE = "A sequential test chose these attempts, so they give no rate. `medalbench sweep` prints its verdict.";

function reportTab(grid, report) {
  if (grid.sequential) return h("p.notice", NO_RATE);
  if (!report) return empty("Computing the figures…");
  const [results, ...others] = report.tables;
  return [
    table({ ...results, caption: report.error_bars }),
    others.map(table),
    scalingCharts([[grid.name, report]]),
    section("Set-up", facts(report.card)),
  ];
}

function rateOf(grid) {
  if (grid.sequential) return NOTHING;
  const sem = reportOf(grid.name)?.rate.sem;
  const rate = (100 * grid.cells.filter(hasMedal).length) / grid.cells.length;
  return [`${rate.toFixed(2)}%`, isShown(sem) && h("small", ` ± ${sem.toFixed(2)}`)];
}

function intervalOf(grid) {
  if (grid.sequential) return "no rate in a sequential test";
  const interval = reportOf(grid.name)?.interval;
  return interval && `95% interval ${interval[0].toFixed(1)} to ${interval[1].toFixed(1)}`;
}

function scopeOf(grid) {
  return reportOf(grid.name)?.scope ?? `${counted(grid.competitions.length, "competition")} × ${counted(grid.seeds, "seed")}, edition ${grid.edition}`;
}
