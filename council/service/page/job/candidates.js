// The members' offers side by side, best first, each with what was checked of it.
import { downloadPatch } from "../api.js";
import { badge, button, choices, empty, fold, h, link, loaded, tab, table } from "../dom.js";
import { brief, isFinished, jobLink, modelOf, nameOf, plural, spending } from "../format.js";
import { goOn } from "./actions.js";
import { comparison, referenceChooser } from "./comparison.js";
import { diffOf, fileByFile, isPatch } from "./diff.js";
import { output } from "./output.js";

const COLUMN_PIXELS = 380;
const stageOf = (leg) => leg.id.split("/")[0];
// A question about a patch is asked in that patch's files, but is answered in words.
const offersPatch = (leg) => leg.files.length > 0 && isPatch(leg.answer);

export const candidates = {
  title: "Candidates",
  applies: (job) => job.strategy !== "review",
  draw(state) {
    const { job } = state;
    const place = (leg) => job.order.indexOf(leg.id);
    const members = job.legs.filter((leg) => leg.kind === "member").sort((a, b) => place(a) - place(b));
    // Only legs of one phase or task are each other's rivals.
    const stages = job.phases.length + job.tasks.length ? [...new Set(members.map(stageOf))] : [];
    const stage = stages.includes(state.leg) ? state.leg : stages[0];
    const legs = members.filter((leg) => !stage || stageOf(leg) === stage);
    const stageTabs = stages.map((each) => tab(jobLink(job.id, "candidates", each), each === stage, each));
    return [
      result(state, members),
      stages.length > 1 && h("nav.tabs", { "aria-label": "Phases or tasks" }, stageTabs),
      legs.length
        ? (legs.some(offersPatch) ? patches : answers)(state, legs)
        : empty("No member has started."),
      matrix(
        job,
        legs.filter((leg) => leg.evidence?.cross_tests.length),
      ),
    ];
  },
};

/** Some strategies answer with more than any one leg offered. */
function result(state, legs) {
  const { answer } = state.job;
  if (!answer || legs.some((leg) => leg.answer === answer)) return null;
  const body = isPatch(answer)
    ? loaded(diffOf(state, {}, answer), (files) => fileByFile(state, "answer", files))
    : h("p.prose.padded", answer);
  return h("article.card.candidate.result", h("header", h("h3", "The job's answer")), body);
}

function answers({ job }, legs) {
  const card = (leg) =>
    h(
      leg.id === job.winner ? "article.card.candidate.winner" : "article.card.candidate",
      { "aria-label": leg.id, "data-key": leg.id },
      heading(job, leg),
      h(
        "div.offer",
        disagreement(job, leg),
        leg.text ? h("p.prose.padded", leg.text) : empty("Nothing offered."),
      ),
      h("div.checks", remarks(leg)),
      h("footer", link(jobLink(job.id, "transcripts", leg.id), "Transcript")),
    );
  return h("div.candidates", legs.map(card));
}

function patches(state, every) {
  const { job, choose } = state;
  const fitting = Math.max(1, Math.floor(document.querySelector("main").clientWidth / COLUMN_PIXELS));
  const isShown = (leg) => choices.get(`shown/${leg.id}`) ?? every.indexOf(leg) < fitting;
  const legs = every.filter(isShown);
  function toggle(leg) {
    const onchange = ({ target }) => choose(`shown/${leg.id}`, target.checked);
    const box = h("input", { type: "checkbox", checked: isShown(leg) && "", onchange });
    return h("label.unbroken", { "data-key": leg.id }, box, ` ${leg.id}`);
  }
  const checks = (leg) =>
    h(
      "div.checks",
      { role: "group", "aria-label": `Checks of ${leg.id}` },
      remarks(leg),
      verifyOutput(leg),
      leg.text &&
        fold(`${leg.id}/reply`, "What it said (not checked)", () => h("p.prose.padded", leg.text), {
          searchable: true,
        }),
    );
  return [
    h(
      "div.choosers",
      (every.length > fitting || legs.length < every.length) && every.map(toggle),
      legs.length > 1 && referenceChooser(state, legs),
    ),
    h(
      "div.comparison",
      h(
        "div.columns.heads.card",
        legs.map((leg) => head(job, leg)),
      ),
      h("div.columns.card.candidate", legs.map(checks)),
      comparison(state, legs),
    ),
  ];
}

/** It stays in view while the files scroll, so it is kept short. */
function head(job, leg) {
  const hasPatch = offersPatch(leg);
  const failure =
    leg.error ?? (leg.verified === false && leg.evidence?.result?.output.trim().split("\n").at(-1));
  return h(
    leg.id === job.winner ? "article.candidate.winner" : "article.candidate",
    { "aria-label": leg.id, "data-key": leg.id },
    heading(job, leg),
    failure && h("p.failure.bad", { title: brief(failure, 1000) }, output(brief(failure, 300))),
    h(
      "footer",
      link(jobLink(job.id, "transcripts", leg.id), "Transcript"),
      hasPatch && isFinished(job) && goOn("Refine this", "compete", `${job.id}:${leg.id}`),
      hasPatch && button("Download", () => downloadPatch(job.id, leg.id)),
    ),
  );
}

function heading(job, leg) {
  const about = [leg.id, leg.role, spending(...leg.attempts.map((each) => each.usage))]
    .filter(Boolean)
    .join(" · ");
  return h("header", h("div.title", h("h3", modelOf(leg) || leg.id), badges(job, leg)), h("p.quiet", about));
}

function disagreement(job, leg) {
  const said = job.disagreements.find((each) => each.leg === leg.id && each.by_judge);
  return said && h("p.note.wary", `Disagrees with the winner: ${said.text}`);
}

function badges(job, leg) {
  const standing = leg.evidence?.standing;
  const hasPassed = leg.verified || leg.evidence?.result?.exit_code === 0;
  return [
    leg.id === job.winner && badge(job.status === "done" ? "winner" : "best", "busy"),
    job.twins.includes(leg.id) && badge("same as the winner", "busy"),
    leg.status === "failed"
      ? badge(`stopped: ${leg.failure}`, "bad")
      : leg.status !== "done" && badge(leg.status),
    leg.verified !== null && (hasPassed ? badge("verify passed", "good") : badge("verify failed", "bad")),
    leg.verified === null && offersPatch(leg) && badge("untested"),
    standing && standing !== "clean" && badge(standing),
    leg.evidence?.flaky && badge("flaky", "wary"),
    leg.attempts.length > 1 && badge("recovered", "wary"),
    leg.cut_short && badge("cut short", "wary"),
    leg.reused_from && badge("reused"),
    leg.resumed_from && badge("resumed"),
  ];
}

function verifyOutput({ id, evidence }) {
  if (!evidence?.result) return null;
  const { exit_code, timed_out, seconds, output: printed } = evidence.result;
  const title = `Verify output: ${timed_out ? "timed out" : `exit ${exit_code}`}, ${seconds.toFixed(1)} s`;
  return fold(`${id}/verify`, title, () => h("pre.output", output(printed || "(no output)")), {
    searchable: true,
  });
}

function remarks(leg) {
  const { notes = [], flags = [] } = leg.evidence ?? {};
  const others = notes.filter((each) => !flags.includes(each));
  const note = (text) => h("p.note", text);
  const failures = leg.attempts.filter((attempt) => attempt.failure);
  return [
    leg.skipped.map((skip) => note(`Skipped ${skip.model}: ${skip.reason}`)),
    failures.map((attempt) => h("p.note.bad", `${attempt.model} (${attempt.failure}): ${attempt.error}`)),
    !leg.attempts.length && leg.error && h("p.note.bad", leg.error),
    leg.recovery_skipped && note(`Not run again: ${leg.recovery_skipped}`),
    flags.map((flag) => h("p.note.wary", flag)),
    others.length &&
      fold(`${leg.id}/notes`, plural(others.length, "note"), () => others.map(note), { searchable: true }),
  ];
}

function matrix(job, legs) {
  if (!legs.length) return null;
  const rows = legs.map(({ id, evidence }) => [
    nameOf(job, id),
    ...evidence.cross_tests.map(cell),
    evidence.support?.toFixed(2),
  ]);
  const authors = legs[0].evidence.cross_tests.map((each) => `Tests by ${each.author}`);
  return h("div.matrix", h("h2", "Cross-testing"), table(["Candidate", ...authors, "Support#"], rows));
}

function cell({ passed, total, failing, whole_command }) {
  if (whole_command) return badge(passed ? "passed" : "failed");
  const score = badge(`${passed} of ${total}`, passed === total ? "good" : "bad");
  return [score, failing.length && h("span.quiet", ` ${failing.join(", ")}`)];
}
