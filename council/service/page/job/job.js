// One job: keeps it current, and draws its overview and the chosen tab.
import { get, jobPath, pause, repeat, stream } from "../api.js";
import { fill, h, link, redraw } from "../dom.js";
import { isFinished, jobLink } from "../format.js";
import { ballots } from "./ballots.js";
import { candidates } from "./candidates.js";
import { findings } from "./findings.js";
import { overview } from "./overview.js";
import { progress } from "./progress.js";
import { timeline } from "./timeline.js";
import { transcripts } from "./transcripts.js";
import { votes } from "./votes.js";

// A tab has a title, `applies(job)`, `draw(state)`, and `inputs(state)`: what to draw it again for.
const TABS = { findings, progress, candidates, timeline, ballots, votes, transcripts };
const REFRESH_MS = 500;

/** Returns the function that opens a tab. */
export function showJob(node, signal, id) {
  const state = { job: null, budget: null, events: [], tab: null, leg: null, refresh };
  const [top, tabs, panel] = [h("div"), h("nav.tabs", { "aria-label": "This job" }), h("section")];
  let firstTab;
  let stale = false;

  function draw() {
    const { job } = state;
    if (!job) return;
    if (!top.isConnected) fill(node, top, tabs, panel);
    const offered = Object.keys(TABS).filter((name) => TABS[name].applies(job));
    firstTab ??= isFinished(job) || job.status === "waiting" ? offered[0] : "timeline";
    const open = offered.includes(state.tab) ? state.tab : firstTab;
    redraw(top, [job, state.budget], () => overview(state));
    redraw(tabs, [offered, open], () => offered.map((name) => tabLink(id, name, name === open)));
    redraw(panel, [open, TABS[open].inputs(state)], () => TABS[open].draw(state));
  }

  async function refresh() {
    stale = false;
    const [job, budget] = await Promise.all([get(jobPath(id), signal), get(jobPath(id, "/budget"), signal)]);
    if (!state.job || !isFinished(state.job)) Object.assign(state, { job, budget });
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

  return (tab, leg) => {
    Object.assign(state, { tab, leg });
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

function tabLink(id, name, isOpen) {
  return Object.assign(link(jobLink(id, name), TABS[name].title), { ariaCurrent: isOpen ? "page" : null });
}
