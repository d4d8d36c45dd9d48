// What stands above a job's tabs: its task, outcome and budget, and whether it needs a person.
import { jobPath, withQuery } from "../api.js";
import { badge, fold, h, link, percent, svg } from "../dom.js";
import {
  brief,
  count,
  folderName,
  isFinished,
  jobLink,
  nameOf,
  plural,
  spending,
  statusOf,
  when,
} from "../format.js";
import { actions } from "./actions.js";
import { isPatch } from "./diff.js";

export function overview(state) {
  const { job, budget } = state;
  const title = job.tasks.length ? `A list of ${plural(job.tasks.length, "task")}` : brief(job.task, 160);
  const open = job.gates.filter((gate) => gate.approved === null).length;
  const toGates = link(jobLink(job.id, "progress"), "Read and answer");
  return [
    h("div.heading", h("div", h("h1", title || job.id), facts(state)), actions(state)),
    title !== job.task.trim() &&
      fold("task", "The whole task", () => h("pre.card", job.task), { searchable: true }),
    job.stalled && h("div.notice.card.bad", { role: "status" }, h("p.prose", job.stalled)),
    job.needs_approval && h("div.notice.card.wary", h("p", `${plural(open, "gate")} to answer.`), toGates),
    h("div.overview", outcome(job), ledger(job, budget)),
  ];
}

function facts({ job, load, reads }) {
  const replays = isFinished(job) && load(jobPath(job.id, "/replays"), reads).value;
  const earlier = (words, id) => id && h("span", words, link(jobLink(id), id));
  const only = (filter) => withQuery("#/jobs", filter);
  return h(
    "p.facts",
    h("span", { id: "status" }, badge(statusOf(job))),
    h("span", job.strategy),
    h("code", job.id),
    h("span", when(job.created)),
    job.repository &&
      h(
        "a",
        { href: only({ repository: job.repository }), title: job.repository },
        folderName(job.repository),
      ),
    job.submitted_by && h("span", "by ", link(only({ submitted_by: job.submitted_by }), job.submitted_by)),
    job.retention && job.retention !== "unknown" && h("span", `retention: ${job.retention}`),
    job.attachments.length && h("span", `attached: ${job.attachments.map((each) => each.name).join(", ")}`),
    earlier("replay of ", job.replay_of),
    (replays || []).map((id) => earlier("replayed as ", id)),
    earlier("follows ", job.follows),
  );
}

function outcome(job) {
  const { judging } = job;
  const ownRun = job.legs.find((leg) => leg.id === job.winner)?.evidence?.result;
  const unverified =
    ownRun?.exit_code === 0
      ? badge("passed with its own checks", "wary")
      : badge("failed verification", "bad");
  const tested = { true: badge("verified", "good"), false: unverified }[job.verified];
  const reviewed = { true: badge("reviewed", "good"), false: badge("unreviewed", "wary") }[job.reviewed];
  const how = [
    job.decided_by && `Decided by ${job.decided_by}.`,
    judging && job.winner && `${judging.agreeing} of ${judging.judgments} judgments chose it.`,
  ];
  const ended = job.legs.filter(isFinished).length;
  return h(
    "div.card.padded",
    h("h2", job.winner ? (job.status === "done" ? "Winner" : "Best candidate") : "Outcome"),
    job.winner &&
      h(
        "p",
        h("strong", nameOf(job, job.winner)),
        " ",
        tested ?? (isPatch(job.answer) && badge("untested")),
        " ",
        reviewed,
      ),
    h("p.prose", isFinished(job) ? job.reason : `None yet. Legs ended: ${ended} of ${job.legs.length}.`),
    how.some(Boolean) && h("p.quiet", how.filter(Boolean).join(" ")),
    job.warnings.map((warning) => h("p.note.wary", warning)),
  );
}

function ledger(job, { budget, spent, reserved, held }) {
  const parts = [
    ["spent", "spent", spent],
    ["reserved", "reserved", reserved],
    ["held", "held back", held],
  ];
  const whole = Math.max(budget, spent + reserved + held, 1);
  let start = 0;
  const bars = parts.map(([name, , tokens]) => {
    const bar = svg(`rect.${name}`, {
      x: percent(start / whole),
      width: percent(tokens / whole),
      height: 10,
    });
    start += tokens;
    return bar;
  });
  const ceiling = budget ? `${count(budget)} tokens` : "no token limit";
  const inDollars = job.limits.budget_usd ? `, $${job.limits.budget_usd}` : "";
  return h(
    "div.card.padded",
    { id: "budget" },
    h("h2", `Budget: ${ceiling}${inDollars}`),
    budget && svg("svg.ledger", { height: 10, "aria-hidden": "true" }, bars),
    h(
      "p.legend",
      parts.map(([name, words, tokens]) => h("span", h(`i.${name}`), `${count(tokens)} ${words}`)),
    ),
    h("p.quiet", `In all: ${spending(job.usage)}`),
    Object.entries(job.usage_by_tier).map(([tier, usage]) =>
      h("p.quiet", `Tier ${tier}: ${spending(usage)}`),
    ),
  );
}
