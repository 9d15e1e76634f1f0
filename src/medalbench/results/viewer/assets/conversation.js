// An attempt's model calls in order, each tool call with its result, and its validations and snapshots between them.

const [HEAD_LINES, TAIL_LINES, LINE_CHARACTERS] = [9, 5, 160];
const ROLES = { system: "System", user: "User", assistant: "Model", tool: "Result" };
// The steps of the attempt that was open last, so that a look at its log does not load them again.
let remembered = {};

/** A text that shows its two ends until it is opened, or else the places where the search finds something. */
class Passage {
  constructor(text, kind) {
    this.text = text.replace(/^\n+/, "").trimEnd();
    this.element = h(`div.passage.${kind}`);
    this.isBrief = kind === "brief";
  }

  /** Whether the text holds `wanted`. */
  draw(wanted) {
    const found = matches(this.text, wanted, 20);
    const shown = found.length ? wanted : "";
    if (shown !== this.shown) this.fill((this.shown = shown), found);
    return found.length > 0;
  }

  fill(wanted, found) {
    const spans = this.isOpen ? [[0, this.text.length]] : found.length ? this.around(found) : this.ends();
    const nodes = spans.map(([start, end], place) => [
      this.gap(spans[place - 1]?.[1] ?? 0, start),
      marked(this.text.slice(start, end), wanted),
    ]);
    this.element.replaceChildren(...h("div", nodes, this.gap(spans.at(-1)[1], this.text.length)).childNodes);
  }

  ends() {
    const { text } = this;
    const [before, after] = this.isBrief ? [3, 0] : [HEAD_LINES, TAIL_LINES];
    const head = text.slice(0, before * LINE_CHARACTERS).split("\n", before).join("\n").length;
    const tail = after ? text.length - text.slice(-after * LINE_CHARACTERS).split("\n").slice(-after).join("\n").length : text.length;
    return tail - head < 2 * LINE_CHARACTERS ? [[0, text.length]] : [[0, head], [tail, text.length]];
  }

  around(found) {
    const spans = [];
    for (const [start, end] of found) {
      const from = Math.max(this.text.lastIndexOf("\n", start - LINE_CHARACTERS) + 1, start - 2 * LINE_CHARACTERS);
      const lineEnd = this.text.indexOf("\n", end + LINE_CHARACTERS);
      const to = Math.min(lineEnd < 0 ? this.text.length : lineEnd, end + 2 * LINE_CHARACTERS);
      if (spans.length && from <= spans.at(-1)[1] + LINE_CHARACTERS) spans.at(-1)[1] = to;
      else spans.push([from, to]);
    }
    return spans;
  }

  gap(start, end) {
    if (end <= start) return null;
    const lines = this.text.slice(start, end).trim().split("\n").length;
    const open = () => {
      this.isOpen = true;
      this.fill(this.shown, []);
      this.element.tabIndex = -1;
      this.element.focus({ preventScroll: true });
    };
    return h("button.more", { click: open }, `Show ${lines > 2 ? counted(lines, "more line") : counted(end - start, "more character")}`);
  }
}

/** One model call. The results of its tool calls come with a later step, and are put under the calls. */
class StepView {
  constructor(step, previous, waiting) {
    Object.assign(this, { step, passages: [], names: [] });
    const left = step.number - (previous?.number ?? 0) - 1;
    const given = (step.messages ?? []).map((said) => this.message(said, waiting));
    const reply = step.reply && this.said(step.reply, waiting);
    const tokens = `${short(step.input_tokens ?? 0)} in, ${short(step.output_tokens ?? 0)} out`;
    const wasCut = /length|max_?(output_)?tokens/i.test(step.finish_reason ?? "");
    const figures = [step.model, tokens, isShown(step.cost) && dollars(step.cost), step.duration >= 0.05 && duration(step.duration)];
    const isOther = previous && previous.conversation !== step.conversation;
    this.element = h("article.step", { tabindex: -1 },
      left > 0 && h("p.divider", `${counted(left, "model call")} left out of this file`),
      isOther && h("p.divider", h("a", { href: linkHere({ conversation: step.conversation, step: null, at: null, q: null }) }, `Conversation ${step.conversation}`)),
      step.rewritten && h("p.divider", "The agent shortened or rewrote the history here"),
      given,
      h("div.turn",
        h("div.who", h("a", { href: linkHere({ step: step.number, q: null, at: null }), "aria-label": `Step ${step.number}` }, step.number), h("small", duration(step.seconds))),
        h("div.said",
          reply,
          step.error && this.passage(step.error, "failure"),
          h("div.meta", figures.filter(Boolean).join(" · "), wasCut && h("b", "cut off at the token limit"), this.setUp("Tools", step.tools), this.setUp("Settings", step.settings)),
        ),
      ),
    );
  }

  passage(text, kind) {
    if (!text?.trim()) return null;
    this.passages.push(new Passage(text, kind));
    this.passages.at(-1).draw("");
    return this.passages.at(-1).element;
  }

  setUp(label, text) {
    return text && h("details", h("summary", label), h("div.passage.code", text));
  }

  message(said, waiting) {
    const key = `${this.step.conversation} ${said.answers}`;
    if (said.role === "tool" && waiting.has(key)) {
      const [owner, card] = waiting.get(key);
      waiting.delete(key);
      card.append(owner.passage(said.text?.trim() ? said.text : "(no output)", said.is_error ? "result.failure" : "result"));
      owner.hasChanged = true;
      return null;
    }
    return h(`div.turn.${said.role}`, h("div.who", ROLES[said.role]), h("div.said", this.said(said, waiting)));
  }

  said(said, waiting) {
    const calls = (said.calls ?? []).map((call) => {
      const named = call.arguments.length > 1;
      const brief = call.arguments.filter(([, value]) => named && value.length <= 60 && !value.includes("\n"));
      const long = call.arguments.filter((pair) => !brief.includes(pair));
      const heading = h("div.tool", h("b", call.name), brief.map(([name, value]) => h("span", h("small", `${name} `), value)));
      const card = h("div.call", heading, long.map(([name, value]) => [long.length > 1 && h("small.argument", name), this.passage(value, "code")]));
      this.names.push(heading.textContent);
      waiting.set(`${this.step.conversation} ${call.id}`, [this, card]);
      return card;
    });
    // The task is much the same in every attempt.
    const kind = { system: "brief", user: this.step.number === 1 && "brief", tool: "code" }[said.role] || "prose";
    return [this.passage(said.reasoning, "reasoning"), this.passage(said.text, kind), calls];
  }

  filter({ q = "", conversation }) {
    if (q !== this.searched || this.hasChanged) {
      const found = this.passages.map((passage) => passage.draw(q));
      this.isFound = !q || found.includes(true) || matches(this.names.join("\n"), q, 1).length > 0;
      Object.assign(this, { searched: q, hasChanged: false });
    }
    this.element.hidden = !this.isFound || Boolean(conversation && Number(conversation) !== this.step.conversation);
    return !this.element.hidden;
  }
}

/** Fills `place`, and gives the function that takes each newer state of the attempt. */
function conversationTab(place, signal, where, number) {
  const key = JSON.stringify([where, number]);
  if (remembered.key !== key) remembered = { key, steps: [] };
  const [{ steps }, views, waiting, placed] = [remembered, [], new Map(), new Set()];
  const [count, list, ending] = [h("span.muted", { role: "status" }), h("div.steps"), h("div")];
  let [isLoading, isSought] = [false, false];

  const filter = () => {
    const { query } = route();
    const shown = views.filter((view) => view.filter(query)).length;
    list.classList.toggle("filtered", Boolean(query.q || query.conversation));
    const one = query.conversation && [` in conversation ${query.conversation}. `, h("a", { href: linkHere({ conversation: null }) }, "Show all")];
    update(count, shown < views.length && `${shown} of `, counted(views.length, "step"), one);
  };
  const add = () => {
    for (const step of steps.slice(views.length)) {
      views.push(new StepView(step, views.at(-1)?.step, waiting));
      list.append(views.at(-1).element);
    }
    filter();
  };
  const seek = (isAll) => {
    const { step, at } = route().query;
    if (isSought || !(step || at)) return;
    const later = views.findIndex((view) => (step ? view.step.number >= Number(step) : view.step.seconds > Number(at)));
    const view = later < 0 ? isAll && views.at(-1) : views[step ? later : Math.max(later - 1, 0)];
    if (!view) return;
    isSought = true;
    view.element.classList.add("sought");
    onPage.then(() => {
      view.element.scrollIntoView();
      view.element.focus({ preventScroll: true });
    });
  };
  const addEvents = (page, scale) => {
    for (const [id, seconds, element] of eventsOf(page, scale)) {
      if (placed.has(id)) continue;
      placed.add(id);
      list.insertBefore(element, views.find((view) => view.step.seconds > seconds)?.element ?? null);
    }
  };
  const toEnd = () => ending.scrollIntoView({ block: "end" });
  place.append(h("div.toolbar.sticky", searchBox("Search the steps", filter), count, h("button", { click: toEnd }, "Go to end")), list, ending);

  const readOn = async (page, scale, onDrawn) => {
    for (let more = true; more && !signal.aborted; ) {
      const answer = LIVE || !steps.length ? await load(["steps", ...where], { try: number, after: steps.length }) : { steps: [] };
      if (signal.aborted) return;
      const follows = isUnderWay(page.cell) && scrollY > 0 && innerHeight + scrollY >= document.documentElement.scrollHeight - 60;
      for (const step of answer.steps) steps.push(step);
      more = answer.more;
      add();
      if (!more) addEvents(page, scale);
      const state = more ? "Loading…" : LIVE && isUnderWay(page.cell) ? "Waiting for the next model call…" : !views.length && "This attempt made no model calls.";
      update(ending, answer.problem ? h("p.notice", answer.problem) : state && empty(state));
      seek(!more);
      if (follows) toEnd();
      onDrawn();
      if (more) await nextFrame();
    }
  };
  // After its first page, a long conversation is read in the background, so that the rest of the page stays fresh.
  return (page, scale) => {
    if (isLoading) return;
    isLoading = true;
    return new Promise((resolve, reject) => readOn(page, scale, resolve).then(resolve, reject).finally(() => (isLoading = false)));
  };
}

/** What the host saw meanwhile, as [id, seconds, element] in order. */
function eventsOf(page, scale) {
  const line = (seconds, mark, ...text) => h("div.turn.event", h("div.who", h("small", duration(seconds))), h("div", sign(mark), h("span", text)));
  const checks = page.validations.slice(0, 500).map((one, place) => {
    const seconds = one.seconds ?? 0;
    return [`v${place}`, seconds, line(seconds, validationMark(one), h("b", "Validation "), one.message)];
  });
  const scores = page.snapshots.flatMap((one, place) => {
    if (!isShown(one.score) || one.score === page.snapshots[place - 1]?.score) return [];
    const mark = scale ? ZONES[zoneOf(one.score, scale)] : "below";
    return [[`s${place}`, one.seconds, line(one.seconds, mark, h("b", `Snapshot ${score(one.score)} `), scale && `${wordsOf(mark)}. `, "The agent does not see this.")]];
  });
  return [...checks, ...scores].sort((a, b) => a[1] - b[1]);
}

const validationMark = ({ valid }) => (valid ? "valid" : valid === null ? "error" : "invalid");
