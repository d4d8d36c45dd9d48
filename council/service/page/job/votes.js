// How the members and the judges voted, and who disagreed.
import { badge, h, table } from "../dom.js";
import { count, nameOf, share } from "../format.js";

export const votes = {
  title: "Votes",
  applies: (job) => Boolean(job.vote || job.judging?.votes.length || job.phases.some((phase) => phase.vote)),
  inputs: ({ job }) => [job.vote, job.judging, job.phases],
  draw: ({ job }) => [
    job.vote && vote(job, "The members' vote", job.vote),
    job.phases.map((phase) => phase.vote && vote(job, `Phase ${phase.id}`, phase.vote)),
    job.judging?.votes.length && judges(job),
  ],
};

function vote(job, title, { outcome, tally, choice, positions, dissent, invalid }) {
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
  return [
    h("h2", `${title}: ${outcome.replace("_", " ")}`),
    totals.length && table(["Choice", "Votes"], totals),
    table(["Member", "Vote", "Confidence#", "Position"], [...members, ...setAside]),
  ];
}

function judges(job) {
  const rows = job.judging.votes.map((each) => [
    [nameOf(job, each.leg), " ", each.dissents && badge("dissents", "wary")],
    (each.finalists.length > 1 ? "Did not separate " : "") +
      (each.finalists.map((id) => nameOf(job, id)).join(", ") || "None"),
    each.weight.toFixed(2),
    h("p.prose", each.reason),
  ]);
  return [h("h2", "The judges"), table(["Judge", "Chose", "Weight#", "Reason"], rows)];
}
