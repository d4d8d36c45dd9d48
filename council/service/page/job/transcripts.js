// One leg's conversations, step by step.
import { transcript } from "../api.js";
import { badge, empty, fill, fold, h, link, loading, redraw } from "../dom.js";
import { brief, jobLink, modelOf, spending } from "../format.js";

const chosen = ({ job, leg }) => job.legs.find((each) => each.id === leg) ?? job.legs[0];
const shown = new WeakMap();

export const transcripts = {
  title: "Transcripts",
  applies: (job) => job.legs.length > 0,
  inputs: (state) => [state.job.legs.map((leg) => leg.id), chosen(state), state.events.length],
  draw(state) {
    const [{ job }, leg] = [state, chosen(state)];
    const entry = (each) =>
      Object.assign(link(jobLink(job.id, "transcripts", each.id), each.id, h("span.quiet", modelOf(each))), {
        ariaCurrent: each === leg ? "true" : null,
      });
    // The steps on screen stay there while a running leg's next ones load.
    const earlier = shown.get(state);
    const draw = (attempts) => attempts.map((steps, index) => attempt(leg, index, steps));
    const node = withTranscript(job, leg, draw, earlier?.id === leg.id ? earlier.node : undefined);
    shown.set(state, { id: leg.id, node });
    return h("div.transcripts", h("nav", { "aria-label": "Legs" }, job.legs.map(entry)), node);
  },
};

export const conversations = (steps) => [...Map.groupBy(steps, (step) => step.conversation)];

export function withTranscript(job, leg, draw, node = h("div", loading())) {
  transcript(job.id, leg.id).then(
    (attempts) =>
      redraw(node, [leg, attempts], () => (attempts.length ? draw(attempts) : empty("It has not run."))),
    (error) => fill(node, h("p.note.bad", error.message)),
  );
  return node;
}

function attempt(leg, index, steps) {
  const { model, worker, usage, failure, error } = leg.attempts[index] ?? {};
  const about = [model, worker, usage && spending(usage)].filter(Boolean).join(" · ");
  return [
    h("div.heading", h("h2", `Attempt ${index + 1}`), h("p.quiet", about)),
    conversations(steps).map(([name, own]) => [
      name && h("p.quiet", name),
      h(
        "div.card.steps",
        own.map((each, place) => step(`${index}/${name}/${place}`, each)),
      ),
    ]),
    failure && h("p.note.bad", `${failure}: ${error}`),
  ];
}

function step(key, { role, text, calls, cut_off, purpose }) {
  const isReply = role === "assistant";
  const whole = () => h("pre", text);
  const isLong = text.length > 600 || role === "system";
  return h(
    "div.step",
    h(
      "div",
      badge(role, isReply ? "busy" : "plain"),
      purpose && badge(purpose),
      cut_off && badge("cut off", "wary"),
    ),
    h(
      "div",
      text && (isReply ? h("p.prose", text) : isLong ? fold(key, brief(text, 100), whole) : whole()),
      isReply && calls.map((call) => h("pre.output", h("strong", call.name), "\n", readable(call.arguments))),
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
