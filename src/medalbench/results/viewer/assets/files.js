// An attempt's logs, which follow, and its code.

// A log that is followed for a day must not fill the browser's memory.
const MOST_LOG_PIECES = 2000;
const KEYWORDS = "and as assert async await break class continue def del do done elif else esac except False fi finally for from if import in is lambda None not or pass raise return then True try while with yield";
const SYNTAX = new RegExp(`((?<![^\\s])#.*)|("""[^]*?"""|'''[^]*?'''|"(?:\\\\.|[^"\\\\\\n])*"|'(?:\\\\.|[^'\\\\\\n])*')|\\b(?:${KEYWORDS.replaceAll(" ", "|")})\\b`, "g");

function fileLinks(files, current) {
  const entry = ([name, bytes]) =>
    h("a", { href: linkHere({ file: name, q: null }), "aria-current": name === current && "page", "data-keep": name }, h("span", name), h("small", size(bytes)));
  return files.map(entry);
}

/** Each tab fills `place`, and gives the function that takes each newer state of the attempt. */
function logTab(place, signal, where, number) {
  const [names, found, lines, unfinished] = [h("nav.chips.files", { "aria-label": "Logs" }), h("div"), h("span"), h("span")];
  const [earlier, state] = [h("div.earlier"), h("span.muted", { role: "status" })];
  const whole = h("div", earlier, lines, unfinished);
  const pane = h("div.panel.log", { tabindex: 0, role: "group", "aria-label": "Log" }, whole, found);
  let [name, start, end, queue] = [null, 0, null, Promise.resolve()];
  const ask = (options) => load(["file", ...where, name], { try: number, ...options });
  const inTurn = (work) => (queue = queue.then(work).catch((error) => signal.aborted || notify(reasonOf(error))));
  const piece = (text) => h("span", { "data-start": text.start ?? 0 }, text.lines);

  const readEarlier = async () => {
    const [text, height] = [await ask({ end: start }), pane.scrollHeight];
    lines.prepend(h("span", { "data-start": text.start ?? 0 }, text.lines, text.unfinished));
    setStart(text.start ?? 0);
    pane.scrollTop += pane.scrollHeight - height;
  };
  const setStart = (offset) => {
    start = offset;
    earlier.replaceChildren(start ? h("button.more", { click: () => inTurn(readEarlier) }, `Show earlier lines (${size(start)} more)`) : "");
  };
  const readOn = async () => {
    const isFirst = end === null;
    const text = await ask({ start: end });
    const follows = isFirst || pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 30;
    const hasMore = !isFirst && text.end > end && text.end < text.size;
    if (text.lines) lines.append(piece(text));
    if (isFirst) setStart(text.start ?? 0);
    if (follows && lines.childElementCount > MOST_LOG_PIECES) {
      lines.firstChild.remove();
      setStart(Number(lines.firstChild.dataset.start));
    }
    end = text.end ?? 0;
    update(unfinished, text.binary ? `This file is not text (${size(text.size)}).` : text.size ? text.unfinished : "There is no output.");
    if (follows) pane.scrollTop = pane.scrollHeight;
    if (hasMore && !signal.aborted) await readOn();
  };
  const search = async () => {
    const { q } = route().query;
    [whole.hidden, found.hidden] = [Boolean(q), !q];
    if (!q) {
      pane.scrollTop = pane.scrollHeight;
      return update(state);
    }
    const all = (LIVE ? (await ask({ find: q })).lines ?? "" : lines.textContent).split("\n").filter((line) => matches(line, q, 1).length);
    found.replaceChildren(...all.map((line) => h("div", marked(line, q))));
    update(state, all.length === 1000 ? "The first 1,000 lines" : counted(all.length, "line"));
  };

  let known;
  return (page) => {
    const chosen = page.logs.find(([one]) => one === (name ?? route().query.file)) ?? page.logs[0];
    if (!chosen) return update(place, empty(page.cell.final ? "This attempt left no log." : "There is no output yet."));
    update(names, page.logs.length > 1 && fileLinks(page.logs, chosen[0]));
    if (known === chosen[1]) return;
    known = chosen[1];
    if (name) return inTurn(readOn);
    name = chosen[0];
    place.replaceChildren(h("div.toolbar", searchBox("Search the log", () => inTurn(search)), state, names), pane);
    onPage.then(() => (pane.scrollTop = pane.scrollHeight));
    inTurn(readOn);
    return inTurn(search);
  };
}

function codeTab(place, signal, where, number) {
  let shown;
  return async (page) => {
    const command = reportOf(where[0])?.card.Command;
    const state = JSON.stringify([page.code, page.cell.final, command]);
    if (shown === state) return;
    const [name] = page.code.find(([one]) => one === route().query.file) ?? page.code[0] ?? [];
    const text = name && (await load(["file", ...where, name], { try: number }));
    shown = state;
    const group = (title, prefix) => {
      const files = page.code.filter(([one]) => one.startsWith(prefix));
      return files.length > 0 && [h("h3", title), fileLinks(files, name)];
    };
    const hasOwn = page.code.some(([one]) => one.startsWith("code/"));
    const remark = isUnderWay(page.cell) ? "What the agent writes to /home/code is collected when it ends." : "The agent left nothing in /home/code.";
    update(place,
      command && section("The agent's command", source("command.sh", command)),
      !hasOwn && (name || command ? h("p.caption", remark) : empty(remark)),
      name && h("div.browser",
        h("nav.panel.tree", { "aria-label": "Files" }, group("Written in this attempt", "code/"), group("The agent", "agent/")),
        text.binary ? empty(`${name} is not text (${size(text.size)}).`) : source(name, text.lines ?? ""),
      ),
    );
  };
}

function source(name, text) {
  const numbers = text.replace(/\n$/, "").split("\n").map((_, place) => place + 1).join("\n");
  const isColoured = /\.(py|sh|r)$/i.test(name) && text.length < 200_000;
  return h("div.panel.source.scrolls", { tabindex: 0, role: "group", "aria-label": name }, h("pre.numbers", { "aria-hidden": true }, numbers), h("pre", isColoured ? coloured(text) : text));
}

function coloured(text) {
  let done = 0;
  const nodes = [...text.matchAll(SYNTAX)].flatMap((match) => {
    const before = text.slice(done, match.index);
    done = match.index + match[0].length;
    return [before, h(`span.${match[1] ? "comment" : match[2] ? "string" : "keyword"}`, match[0])];
  });
  return [...nodes, text.slice(done)];
}
