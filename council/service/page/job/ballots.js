// Each ballot exactly as its arbiter saw it, and then who stood behind each label.
import { badge, empty, fold, h } from "../dom.js";
import { isFinished, nameOf } from "../format.js";
import { output } from "./output.js";
import { conversations, withTranscript } from "./transcripts.js";

const arbiters = (job) => job.legs.filter((leg) => leg.kind === "arbiter");

export const ballots = {
  title: "Ballots",
  applies: (job) => arbiters(job).length > 0,
  draw: (state) => arbiters(state.job).map((leg) => arbiter(state, leg)),
};

function arbiter(state, leg) {
  const { job } = state;
  const { same, ballots: read } = leg.verdict?.consistency ?? {};
  return [
    h(
      "div.heading",
      h("h2", nameOf(job, leg.id)),
      read && h("p.quiet", `Same winner in both orders: ${same} of ${read}`),
    ),
    leg.error && h("p.note.bad", leg.error),
    isFinished(leg)
      ? withTranscript(state, leg, (attempts) => readings(job, leg, attempts.at(-1) ?? []))
      : empty("The arbiter is still reading."),
    leg.experiments.map((each, index) => experiment(job, `${leg.id}/ran-${index}`, each)),
  ];
}

function experiment(job, key, { command, results }) {
  const result = ([id, { exit_code, output: printed }]) => [
    h("p.padded", nameOf(job, id), " ", badge(`exit ${exit_code}`, exit_code ? "wary" : "busy")),
    h("pre.output", output(printed || "(no output)")),
  ];
  return h(
    "article.card",
    h("header", h("h3", job.strategy === "review" ? "It ran on both sides" : "It ran on every candidate")),
    h("pre.output", command),
    fold(key, "Results", () => Object.entries(results).map(result)),
  );
}

// A ballot's two orders are the conversations NAME/1 and NAME/2; a lone candidate has only the first.
// Judgments are stored in the same sequence, leaving out any ballot that was not answered in full.
function readings(job, leg, steps) {
  const pairs = Map.groupBy(conversations(steps), ([name]) => name.replace(/\/\d+$/, ""));
  const sorted = [...pairs.values()].map((pair) =>
    pair.sort(([a], [b]) => a.localeCompare(b)).map(([, own]) => own),
  );
  const answered = sorted.filter((pair) => pair.every((own) => own.at(-1).role === "assistant")).flat();
  const judgments = leg.verdict?.judgments ?? [];
  const matched = answered.length === judgments.length;
  const cards = sorted
    .flat()
    .map((own, index) => reading(job, leg, own, index, matched && judgments[answered.indexOf(own)]));
  return [h("div.ballots", cards), !matched && judgments.map((judgment) => unmasked(job, judgment))];
}

function reading(job, leg, steps, index, judgment) {
  const reply = steps.findLast((step) => step.role === "assistant");
  return h(
    "article.card.candidate",
    h("header", h("h3", `Reading ${index + 1}`), h("p.quiet", "Exactly as the arbiter saw it")),
    h("pre.output.ballot", steps.find((step) => step.role === "user")?.text),
    h("div", h("p.padded.quiet", "Its reply"), h("pre.output", reply?.text || "(none)")),
    judgment && fold(`${leg.id}/${steps[0].conversation}`, "Unmask", () => unmasked(job, judgment)),
  );
}

function unmasked(job, { order, winner, upheld, reason }) {
  const mark = (id) => (upheld ?? [winner]).includes(id) && badge(upheld ? "upheld" : "chosen", "busy");
  const name = (id) => job.findings.find((each) => each.id === id)?.issue ?? nameOf(job, id);
  const entries = order.map((id) => h("li", name(id), " ", mark(id)));
  const refusal = winner === null && !upheld && badge("accepted none", "wary");
  return h("div.padded", h("ol", { type: "A" }, entries), refusal, h("p.prose", reason));
}
