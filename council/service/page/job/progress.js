// A flow's phases, a list's tasks, and what people said at the gates.
import { badge, fold, h, link, table } from "../dom.js";
import { count, jobLink, nameOf } from "../format.js";
import { diff, isPatch } from "./diff.js";

export const progress = {
  title: "Progress",
  applies: (job) => job.phases.length + job.tasks.length + job.gates.length > 0,
  inputs: ({ job }) => [job.phases, job.tasks, job.gates],
  draw: ({ job }) => [
    job.phases.length && [h("h2", "Phases"), job.phases.map((each) => phase(job, each))],
    job.tasks.length && [h("h2", "Tasks"), tasks(job), job.tasks.map((task) => unapproved(job, task))],
    job.gates.length && [h("h2", "Gates"), table(["Gate", "Question", "Answer"], job.gates.map(gate))],
  ],
};

function phase(job, { id, strategy, status, reason, answer, winner }) {
  const body = () => (isPatch(answer) ? diff(`phase/${id}`, answer) : h("p.prose.padded", answer));
  const about = [strategy, winner && `won by ${nameOf(job, winner)}`, reason].filter(Boolean).join(" · ");
  return h(
    "article.card.candidate.result",
    h("header", h("div.title", h("h3", id), badge(status)), h("p.quiet", about)),
    // The key changes with the status, so that what awaits approval opens.
    answer && fold(`phase/${id}/${status}`, "Its answer", body, status === "waiting"),
  );
}

function tasks(job) {
  const rows = job.tasks.map((task) => [
    [
      h("code", task.id),
      " ",
      task.title,
      task.replaces && h("span.quiet", ` (in place of ${task.replaces})`),
    ],
    badge(task.status),
    count(task.rounds),
    task.leg && link(jobLink(job.id, "transcripts", task.leg), task.leg),
    [h("p.prose", task.reason), h("p.quiet", task.files.join(", ")), task.reviews.map(review)],
  ]);
  return table(["Task", "Status", "Rounds#", "Leg", "Detail"], rows);
}

function unapproved(job, task) {
  const patch = task.status === "unapproved" && job.legs.find((leg) => leg.id === task.leg)?.answer;
  const about = `The patch of ${task.leg}, with the earlier tasks that it built on`;
  const header = h("header", h("h3", `To be approved: ${task.title}`), h("p.quiet", about));
  return patch && h("article.card.candidate.result", header, diff(`task/${task.id}`, patch));
}

function review({ leg, verdict, blockers, notes }) {
  const place = ({ file, line }) => h("code", line ? `${file}:${line}` : file);
  return fold(`review/${leg}`, [badge(verdict), ` ${leg}`], () => [
    blockers.map((each) => h("p.note.bad", place(each), ` ${each.issue} ${each.consequence}`)),
    h("p.prose", notes),
  ]);
}

function gate({ key, question, approved }) {
  return [
    key,
    h("p.prose", question),
    badge({ true: "approved", false: "rejected", null: "unanswered" }[approved]),
  ];
}
