// A flow's phases and a list's tasks. A gate's buttons stand below the work that they approve.
import { jobPath, post } from "../api.js";
import { ask } from "../dialog.js";
import { badge, button, choices, fold, h, link, loaded, table } from "../dom.js";
import { count, isFinished, jobLink, nameOf } from "../format.js";
import { diffOf, fileByFile, isPatch } from "./diff.js";

const TASK_WORDS = { unapproved: "needs approval", waiting: "needs another task" };
const SETTLING_MS = 1000;

export const progress = {
  title: "Progress",
  applies: (job) => job.phases.length + job.tasks.length + job.gates.length > 0,
  draw(state) {
    const { phases, tasks, gates } = state.job;
    const gateOf = (stage) => gates.find((gate) => gate.key === stage.id);
    const others = gates.filter((gate) => ![...phases, ...tasks].some((stage) => stage.id === gate.key));
    const cards = h(
      "div",
      phases.length && [h("h2", "Phases"), phases.map((each) => phase(state, each, gateOf(each)))],
      tasks.filter(gateOf).map((task) => taskAtGate(state, task, gateOf(task))),
      others.map((gate) => strategysGate(state, gate)),
    );
    holdWhileMoving(state, cards);
    return [cards, tasks.length && [h("h2", "Tasks"), taskList(state.job)]];
  },
};

/** After any change the buttons rest for a moment, since one may have slid under the pointer. */
function holdWhileMoving({ choose }, cards) {
  if (choices.get("cards") !== cards.textContent) {
    choices.set("cards", cards.textContent);
    clearTimeout(choices.get("settling"));
    choices.set("settling", setTimeout(choose, SETTLING_MS, "settling", null));
  }
  if (choices.get("settling"))
    for (const each of cards.querySelectorAll(".gate button")) each.disabled = true;
}

/** Until a worker has seen a gate's answer, the stage still says that it waits. */
function standing(words, gate) {
  const isAnswered = words === "needs approval" && typeof gate?.approved === "boolean";
  return badge(isAnswered ? "answered" : words);
}

function taskStanding({ gates }, { id, status }) {
  const gate = gates.find((each) => each.key === id);
  return standing(TASK_WORDS[status] ?? status, gate);
}

function card(key, title, status, about, ...body) {
  const header = h("header", h("div.title", h("h3", title), status), h("p.quiet", about));
  return h("article.card.candidate.result", { "data-key": key, "aria-label": title }, header, body);
}

function phase(state, { id, strategy, status, reason, answer, winner }, gate) {
  const about = [strategy, winner && `won by ${nameOf(state.job, winner)}`, reason]
    .filter(Boolean)
    .join(" · ");
  const patch = isPatch(answer) && diffOf(state, { stage: id }, answer);
  const body = () =>
    patch ? loaded(patch, (files) => fileByFile(state, `phase/${id}`, files)) : h("p.prose.padded", answer);
  return card(
    `phase/${id}`,
    id,
    standing(status === "waiting" ? "needs approval" : status, gate),
    about,
    answer && (gate ? body() : fold(`phase/${id}`, "Its answer", body, { searchable: !patch })),
    gate && answering(state, gate, !patch || patch.value),
  );
}

function taskAtGate(state, task, gate) {
  const key = `task/${task.id}`;
  const earlier = state.job.tasks.filter((each) => each.landed && each.landed < (task.landed ?? Infinity));
  const against = earlier.sort((a, b) => b.landed - a.landed)[0]?.id;
  const patch = () => diffOf(state, { stage: task.id, against });
  const body = () => loaded(patch(), (files) => fileByFile(state, key, files));
  const isOpen = gate.approved === null;
  return card(
    key,
    task.title,
    taskStanding(state.job, task),
    `The change by ${task.leg}${against ? ", on top of the tasks that are done" : ""}`,
    isOpen ? body() : task.landed && fold(key, "Its change", body),
    answering(state, gate, isOpen && patch().value),
  );
}

function strategysGate(state, gate) {
  const work = h(
    "p.padded",
    "The work so far is under ",
    link(jobLink(state.job.id, "candidates"), "Candidates"),
    ".",
  );
  return card(`gate/${gate.key}`, gate.key, null, "", work, answering(state, gate, true));
}

function answering({ job, refresh, choose }, gate, isInView) {
  const key = `gate/${gate.key}`;
  const answer = (verb) => post(jobPath(job.id, `/${verb}`), { gate: gate.key }).then(refresh);
  async function approve() {
    choose("answering", true);
    choose(key, await answer("approve").catch((error) => error.message));
    choose("answering", false);
  }
  const reject = () => ask("Reject this?", "Nothing will be built on it.", "Reject", () => answer("reject"));
  const disabled = !isInView || choices.get("answering");
  const isOpen = gate.approved === null && !isFinished(job);
  return h(
    "footer.gate",
    h("p.prose", isOpen && gate.question),
    isOpen
      ? [
          h("p.bad", { role: "alert" }, choices.get(key)),
          button("Reject", reject, { disabled }),
          button("Approve", approve, { disabled, primary: true }),
        ]
      : badge({ true: "approved", false: "rejected", null: "unanswered" }[gate.approved]),
  );
}

function taskList(job) {
  const rows = job.tasks.map((task) => {
    const working = job.legs.filter((leg) => leg.id.startsWith(`${task.id}/`) && !isFinished(leg));
    const legs = working.length ? working.map((leg) => leg.id) : [task.leg].filter(Boolean);
    const isRework = task.status === "running" && task.reason;
    return [
      [h("code", task.id), " ", task.title],
      taskStanding(job, task),
      task.rounds && count(task.rounds),
      legs.map((id) => h("p", link(jobLink(job.id, "transcripts", id), id))),
      [
        h("p.prose", isRework && "The round before did not pass. ", task.reason),
        h("p.quiet", task.files.join(", ")),
        task.reviews.map(review),
      ],
    ];
  });
  return table(["Task", "Status", "Round#", "Leg", "Detail"], rows);
}

function review({ leg, verdict, blockers, notes }) {
  const place = ({ file, line }) => h("code", line ? `${file}:${line}` : file);
  const body = () => [
    blockers.map((each) => h("p.note.bad", place(each), ` ${each.issue} ${each.consequence}`)),
    h("p.prose", notes),
  ];
  return fold(`review/${leg}`, [badge(verdict), ` ${leg}`], body, { searchable: true });
}
