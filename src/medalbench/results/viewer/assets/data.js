// Addresses, and the documents behind them: asked of the server, or read from this file.

const STORED = document.querySelectorAll('script[type="application/json"]');
const LIVE = STORED.length === 0;
const PLACES = new Map(LIVE ? [] : JSON.parse(STORED[0].textContent).map(([address, place]) => [JSON.stringify(address), place]));
const POLL_MILLISECONDS = 600;

class Refusal extends Error {}

/** The document at an address such as ["steps", run, competition, seed]. `options` page through it. */
async function load(address, options = {}) {
  if (!LIVE) {
    const place = PLACES.get(JSON.stringify(address));
    if (!place) throw new Refusal("This file does not hold that. `medalbench view` shows all of a run.");
    return JSON.parse(STORED[place].textContent);
  }
  const token = new URLSearchParams(location.search).get("token");
  const stated = Object.entries(options).filter(([, value]) => isShown(value));
  const reply = await fetch(`data?${new URLSearchParams([["token", token], ...address.map((part) => ["at", part]), ...stated])}`);
  if (!reply.ok) throw new Refusal(await reply.text());
  return reply.json();
}

/**
 * Call `refresh` now, and on a live page again and again until the view is left. A slow answer is asked for less often.
 * Only the first call's error is thrown: later, what is on the page stays there under a notice.
 */
async function keepFresh(signal, refresh, pause = POLL_MILLISECONDS) {
  await refresh();
  if (LIVE) repeat(signal, refresh, pause);
}

async function repeat(signal, refresh, pause) {
  for (let took = 0; ; ) {
    await new Promise((resolve) => setTimeout(resolve, Math.max(pause, Math.min(4 * took, 20 * pause))));
    if (signal.aborted) return;
    if (document.hidden) continue;
    const began = performance.now();
    await refresh().then(() => notify(""), (error) => signal.aborted || notify(reasonOf(error)));
    took = performance.now() - began;
  }
}

async function nextFrame() {
  await onPage;
  if (LIVE && !document.hidden) await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}

/** Do what can wait, once the view is on the screen. */
async function afterDrawing(work, signal) {
  await nextFrame();
  if (!signal.aborted) await work().catch((error) => signal.aborted || notify(reasonOf(error)));
}

function reasonOf(error) {
  if (error instanceof Refusal) return error.message;
  if (error instanceof TypeError && /fetch|load failed/i.test(error.message)) return "The viewer does not answer. Is `medalbench view` still running?";
  console.error(error);
  return `This page failed: ${error.message}`;
}

/** The address after "#", which is /RUN/COMPETITION/seed-N/TAB?QUERY or a start of that. */
function route() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { parts: path.split("/").filter(Boolean).map(decoded), query: Object.fromEntries(new URLSearchParams(query)) };
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function link(parts, query = {}) {
  const stated = Object.entries(query).filter(([, value]) => isShown(value));
  return `#/${parts.map(encodeURIComponent).join("/")}${stated.length ? `?${new URLSearchParams(stated)}` : ""}`;
}

function linkHere(changes) {
  const { parts, query } = route();
  return link(parts, { ...query, ...changes });
}

/** Change the address without a new entry in the history, and without drawing the view anew. */
function setQuery(changes) {
  history.replaceState(history.state, "", linkHere(changes));
}

const grids = new Map();
const reports = new Map();

async function loadGrid(run) {
  grids.set(run, await load(["run", run]));
  return grids.get(run);
}

/** A run's figures, which are computed anew only when some verdict has changed. */
function loadReport(grid) {
  if (grid.sequential) return Promise.resolve();
  const state = stateOf(grid);
  if (reports.get(grid.name)?.state !== state) {
    const entry = { state, value: reports.get(grid.name)?.value };
    entry.loading = load(["report", grid.name]).then(
      (value) => (entry.value = value),
      (error) => {
        entry.state = null;
        throw error;
      },
    );
    reports.set(grid.name, entry);
  }
  return reports.get(grid.name).loading;
}

const reportOf = (run) => reports.get(run)?.value;
const stateOf = (grid) => grid.cells.map((cell) => (cell.final || cell.mark === "error" ? cell.mark + cell.score : "")).join();

function scaleOf(grid, competition) {
  return grid && (Object.hasOwn(grid.scales, competition) ? grid.scales[competition] : reportOf(grid.name)?.competitions[competition]?.scale);
}
