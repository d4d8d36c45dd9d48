// The members' offers side by side, best first, each with what was checked of it.
import { downloadPatch } from "../api.js";
import { badge, button, empty, fold, h, link, table } from "../dom.js";
import { jobLink, modelOf, nameOf, plural, spending } from "../format.js";
import { diff, isPatch } from "./diff.js";

export const candidates = {
  title: "Candidates",
  applies: (job) => job.strategy !== "review",
  inputs: ({ job }) => [job.legs, job.order, job.status],
  draw({ job }) {
    const place = (leg) => job.order.indexOf(leg.id);
    const legs = job.legs.filter((leg) => leg.kind === "member").sort((a, b) => place(a) - place(b));
    return [
      result(job, legs),
      legs.length
        ? h(
            "div.candidates",
            legs.map((leg) => card(job, leg)),
          )
        : empty("No member has started."),
      matrix(
        job,
        legs.filter((leg) => leg.evidence?.cross_tests.length),
      ),
    ];
  },
};

/** Some strategies answer with more than any one leg offered. */
function result(job, legs) {
  if (!job.answer || legs.some((leg) => leg.answer === job.answer)) return null;
  const body = isPatch(job.answer) ? diff("answer", job.answer) : h("p.prose.padded", job.answer);
  return h("article.card.candidate.result", h("header", h("h3", "The job's answer")), body);
}

function card(job, leg) {
  const hasPatch = leg.files.length > 0;
  const showsDiff = hasPatch && isPatch(leg.answer);
  const reply = () => h("p.prose.padded", leg.text);
  return h(
    leg.id === job.winner ? "article.card.candidate.winner" : "article.card.candidate",
    { "aria-label": leg.id },
    h(
      "header",
      h("div.title", h("h3", modelOf(leg) || leg.id), badges(job, leg)),
      h(
        "p.quiet",
        [leg.id, leg.role, spending(...leg.attempts.map((each) => each.usage))].filter(Boolean).join(" · "),
      ),
    ),
    h(
      "div.offer",
      job.disagreements
        .filter((each) => each.leg === leg.id && each.by_judge)
        .map((each) => h("p.note.wary", `Disagrees with the winner: ${each.text}`)),
      showsDiff ? diff(leg.id, leg.answer) : leg.text ? reply() : empty("Nothing offered."),
      showsDiff && leg.text && fold(`${leg.id}/reply`, "What it said (not checked)", reply),
    ),
    h("div.checks", verifyOutput(leg), remarks(leg)),
    h(
      "footer",
      hasPatch && size(leg.files),
      link(jobLink(job.id, "transcripts", leg.id), "Transcript"),
      hasPatch && button("Download", () => downloadPatch(job.id, leg.id), `${leg.id}/download`),
    ),
  );
}

function badges(job, leg) {
  const standing = leg.evidence?.standing;
  return [
    leg.id === job.winner && badge(job.status === "done" ? "winner" : "best", "busy"),
    job.twins.includes(leg.id) && badge("same as the winner", "busy"),
    leg.status !== "done" && badge(leg.status),
    leg.verified !== null && badge(leg.verified || leg.evidence?.result?.exit_code === 0 ? "passed" : "failed"),
    leg.verified === null && leg.files.length && badge("untested"),
    standing && standing !== "clean" && badge(standing),
    leg.evidence?.flaky && badge("flaky", "wary"),
    leg.attempts.length > 1 && badge("recovered", "wary"),
    leg.cut_short && badge("cut short", "wary"),
    leg.reused_from && badge("reused"),
    leg.resumed_from && badge("resumed"),
  ];
}

function size(files) {
  const total = (field) => files.reduce((sum, file) => sum + file[field], 0);
  const lines = [h("span.good", ` +${total("added")}`), h("span.bad", ` −${total("removed")}`)];
  return h("span.size", plural(files.length, "file"), lines);
}

function verifyOutput({ id, evidence }) {
  if (!evidence?.result) return null;
  const { exit_code, timed_out, seconds, output } = evidence.result;
  const ending = timed_out ? "timed out" : `exit ${exit_code}`;
  const title = `Verify output: ${ending}, ${seconds.toFixed(1)} s`;
  return fold(`${id}/verify`, title, () =>
    h("pre.output", { "data-key": `${id}/output` }, output || "(no output)"),
  );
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
    others.length && fold(`${leg.id}/notes`, plural(others.length, "finding"), () => others.map(note)),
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
