// How the members and the judges voted, and who disagreed.
import { badge, h, table } from "../dom.js";
import { count, nameOf, share } from "../format.js";

const silentJudges = (job, prefix) =>
  job.legs.filter((leg) => leg.kind === "arbiter" && leg.failure && leg.id.startsWith(prefix));
const hasVotes = (job, { vote, judging }, prefix) =>
  vote || judging?.votes.length || silentJudges(job, prefix).length;

export const votes = {
  title: "Votes",
  applies: (job) => Boolean(hasVotes(job, job, "") || job.phases.some((phase) => hasVotes(job, phase, ""))),
  draw: ({ job }) =>
    job.phases.length
      ? job.phases.map((phase) => [
          phase.vote && vote(job, `Phase ${phase.id}`, phase.vote),
          judges(job, `The judges of phase ${phase.id}`, phase.judging, `${phase.id}/`),
        ])
      : [job.vote && vote(job, "The members' vote", job.vote), judges(job, "The judges", job.judging, "")],
};

const failure = (leg) => h("p.prose", `Failed (${leg.failure}): ${leg.error}`);

function vote(job, title, { outcome, tally, choice, positions, dissent, invalid, failed }) {
  const cast = Object.values(tally).reduce((sum, each) => sum + each, 0);
  const totals = Object.entries(tally)
    .sort(([, a], [, b]) => b - a)
    .map(([option, votes]) => [
      [option, " ", option === choice && badge("carried", "good")],
      h("label.unbroken", h("progress", { max: cast, value: votes }), ` ${count(votes)}`),
    ]);
  const members = positions.map((position) => [
    nameOf(job, position.leg),
    [
      position.vote,
      " ",
      choice && dissent.some((each) => each.leg === position.leg) && badge("dissents", "wary"),
      position.earlier.length && h("p.quiet", `Changed its vote, from ${position.earlier.join(", then ")}`),
    ],
    position.confidence === null ? "–" : share(position.confidence),
    h("p.prose", position.result),
  ]);
  const setAside = invalid.map((id) => [
    nameOf(job, id),
    badge("invalid", "bad"),
    "–",
    h("p.prose", job.legs.find((leg) => leg.id === id)?.text),
  ]);
  const absent = job.legs
    .filter((leg) => failed.includes(leg.id))
    .map((leg) => [nameOf(job, leg.id), badge("no vote", "bad"), "–", failure(leg)]);
  return [
    h("h2", `${title}: ${outcome.replace("_", " ")}`),
    totals.length && table(["Choice", "Votes"], totals),
    table(["Member", "Vote", "Confidence#", "Position"], [...members, ...setAside, ...absent]),
  ];
}

function judges(job, title, judging, prefix) {
  const rows = (judging?.votes ?? []).map((each) => [
    [nameOf(job, each.leg), " ", each.dissents && badge("dissents", "wary")],
    (each.finalists.length > 1 ? "Did not separate " : "") +
      (each.finalists.map((id) => nameOf(job, id)).join(", ") || "None"),
    each.weight.toFixed(2),
    h("p.prose", each.reason),
  ]);
  for (const leg of silentJudges(job, prefix)) {
    rows.push([nameOf(job, leg.id), badge("no verdict", "bad"), "–", failure(leg)]);
  }
  return rows.length && [h("h2", title), table(["Judge", "Chose", "Weight#", "Reason"], rows)];
}
