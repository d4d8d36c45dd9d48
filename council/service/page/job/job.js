// One job: keeps it current, and draws its overview and the chosen tab.
import { get, jobPath, loader, pause, repeat, stream } from "../api.js";
import { choices, h, redraw, tab } from "../dom.js";
import { isFinished, jobLink } from "../format.js";
import { ballots } from "./ballots.js";
import { candidates } from "./candidates.js";
import { findings } from "./findings.js";
import { overview } from "./overview.js";
import { progress } from "./progress.js";
import { timeline } from "./timeline.js";
import { transcripts } from "./transcripts.js";
import { votes } from "./votes.js";

// A tab has a title, `applies(job)` and `draw(state)`.
const TABS = { findings, progress, candidates, timeline, ballots, votes, transcripts };
const REFRESH_MS = 500;

/** Returns the function that opens a tab. */
export function showJob(node, signal, id) {
  const load = loader(signal, draw);
  const state = {
    job: null,
    budget: null,
    events: [],
    reads: 0,
    tab: null,
    leg: null,
    refresh,
    load,
    choose,
  };
  let firstTab;
  let stale = false;

  function draw() {
    const { job } = state;
    if (!job || signal.aborted) return;
    const offered = Object.keys(TABS).filter((name) => TABS[name].applies(job));
    firstTab ??= isFinished(job) || offered[0] === "progress" ? offered[0] : "timeline";
    // At its end a job shows its result, unless somebody is reading.
    if (isFinished(job) && !choices.size && getSelection().isCollapsed) firstTab = offered[0];
    const open = offered.includes(state.tab) ? state.tab : firstTab;
    const tabs = offered.map((name) => tab(jobLink(id, name), name === open, TABS[name].title));
    redraw(
      node,
      h("div", overview(state)),
      h("nav.tabs", { "aria-label": "This job" }, tabs),
      h("section", { "data-key": open }, TABS[open].draw(state)),
    );
  }

  function choose(key, value) {
    choices.set(key, value);
    draw();
  }

  async function refresh() {
    stale = false;
    const [job, budget] = await Promise.all([get(jobPath(id), signal), get(jobPath(id, "/budget"), signal)]);
    // Replies may pass each other, and a job never takes its end back.
    if (isFinished(job) || !state.job || !isFinished(state.job)) Object.assign(state, { job, budget });
    state.reads++;
    draw();
  }

  // Reservations change without an event, so a running job is read again whether or not one came.
  repeat(REFRESH_MS, signal, async () => {
    await refresh();
    for (let quiet = 0; quiet < 3 && !stale && !isFinished(state.job); quiet++) await pause(REFRESH_MS);
    return isFinished(state.job);
  });
  repeat(1000, signal, async () => {
    await whileVisible(signal, (either) => stream(id, state.events, either, () => (stale = true)));
    draw();
    return state.events.at(-1)?.kind === "ended";
  });

  return (name, leg) => {
    Object.assign(state, { tab: name, leg });
    draw();
  };
}

/** Browsers allow six connections to a host, so hidden tabs must let go of theirs. */
async function whileVisible(signal, work) {
  const hidden = new AbortController();
  document.addEventListener("visibilitychange", () => hidden.abort(), { signal: hidden.signal });
  try {
    await work(AbortSignal.any([signal, hidden.signal]));
  } catch (error) {
    if (!hidden.signal.aborted) throw error;
  } finally {
    hidden.abort();
  }
}
