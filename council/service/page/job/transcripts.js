// One leg's conversations, step by step. Nothing is folded, so the browser's search finds all of it.
import { jobPath, withQuery } from "../api.js";
import { badge, button, empty, h, loaded, tab } from "../dom.js";
import { isFinished, jobLink, modelOf, spending } from "../format.js";
import { output } from "./output.js";

// How the `bash` tool ends its result. A notice of ignored files may follow.
const ENDING = /(?:^|\n)\[(?:Exit code (-?\d+)|Stopped at its timeout of \d+ s)\.\](?:\n\[Ignored.*)?$/;

export const transcripts = {
  title: "Transcripts",
  applies: (job) => job.legs.length > 0,
  draw(state) {
    const { job } = state;
    const leg = job.legs.find((each) => each.id === state.leg) ?? job.legs[0];
    const entry = (each) =>
      tab(jobLink(job.id, "transcripts", each.id), each === leg, each.id, h("span.quiet", modelOf(each)));
    const draw = (attempts) => attempts.map((steps, index) => attempt(leg, index, steps));
    return h(
      "div.transcripts",
      h("nav", { "aria-label": "Legs" }, job.legs.map(entry)),
      h("div", { "data-key": leg.id }, withTranscript(state, leg, draw)),
    );
  },
};

export const conversations = (steps) => [...Map.groupBy(steps, (step) => step.conversation)];

export function withTranscript({ job, load, reads }, leg, draw) {
  const entry = load(
    withQuery(jobPath(job.id, "/transcript"), { leg: leg.id }),
    isFinished(leg) ? "" : reads,
  );
  return loaded(entry, (attempts) => (attempts.length ? draw(attempts) : empty("It has not run.")));
}

function attempt(leg, index, steps) {
  const { model, worker, usage, failure, error } = leg.attempts[index] ?? {};
  const about = [model, worker, usage && spending(usage)].filter(Boolean).join(" · ");
  return [
    h("div.heading", h("h2", `Attempt ${index + 1}`), h("p.quiet", about)),
    conversations(steps).map(([name, own]) => conversation(`${index}/${name}`, name, own)),
    failure && h("p.note.bad", `${failure}: ${error}`),
  ];
}

/** A step is one reply of the model's, with the results of its calls. */
function conversation(key, name, entries) {
  let replies = 0;
  const steps = entries.map((entry, place) => {
    replies += entry.role === "assistant";
    return { ...entry, key: `${key}/${place}`, number: replies, ending: endingOf(entry) };
  });
  const goTo = (step) => () =>
    document.querySelector(`[data-key="${CSS.escape(step.key)}"]`).scrollIntoView();
  const failed = steps.filter((step) => step.ending?.failed);
  const shortcuts = failed.map((step) => button(String(step.number), goTo(step), { key: `to/${step.key}` }));
  return [
    name && h("p.quiet", name),
    h("p.failures", failed.length && ["Steps with a failure: ", shortcuts]),
    h("div.steps.card", { "data-key": key }, steps.map(row)),
  ];
}

function endingOf({ role, text, calls }) {
  if (role !== "tool") return null;
  const found = calls[0]?.name === "bash" && text.match(ENDING);
  if (found) return { words: found[1] ? `exit ${found[1]}` : "timed out", failed: found[1] !== "0" };
  return text.startsWith("Error: ") ? { words: "error", failed: true } : null;
}

function row({ key, number, role, text, calls, cut_off, purpose, media, ending }) {
  const isReply = role === "assistant";
  const call = (each) => h("pre.output", h("strong", each.name), "\n", readable(each.arguments));
  return h(
    ending?.failed ? "div.step.failed" : "div.step",
    { "data-key": key },
    h(
      "div",
      isReply ? badge(`step ${number}`, "busy") : badge(role === "tool" ? (calls[0]?.name ?? role) : role),
      ending && badge(ending.words, ending.failed ? "bad" : "good"),
      purpose && badge(purpose),
      cut_off && badge("cut off", "wary"),
    ),
    h(
      "div",
      media.map((each) => h("p.quiet", `Attached: ${each.name}`)),
      text && (isReply ? h("p.prose", text) : h("pre.printed", output(text))),
      isReply && calls.map(call),
    ),
  );
}

function readable(json) {
  const line = ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`;
  try {
    return Object.entries(JSON.parse(json)).map(line).join("\n");
  } catch {
    return json; // A model's arguments need not be valid.
  }
}
