// The dialog for a replay: what stopped and why, and what to go on with.
import { get, jobPath, start } from "../api.js";
import { ask } from "../dialog.js";
import { h, link } from "../dom.js";
import { brief, count, jobLink, nameOf } from "../format.js";

export async function replay(job, refresh) {
  const { legs, main, has_work: hasWork } = await get(jobPath(job.id, "/replay"));
  const stopped = [...job.legs, ...job.commands].filter((leg) => legs.includes(leg.id));
  const ranOut =
    job.unread.length || stopped.some((leg) => leg.failure === "budget" || leg.cut_short === "tokens");
  const { budget_tokens: tokensBefore, budget_usd: dollarsBefore } = job.limits;
  const [model, judge] = [0, 1].map(() => h("input", { placeholder: "provider/model", spellcheck: "false" }));
  const amount = (before, more) =>
    h("input", { type: "number", value: before * (ranOut ? 2 : 1) || null, ...more });
  const tokens = amount(tokensBefore, {
    min: 1,
    placeholder: tokensBefore ? count(tokensBefore) : "No limit",
  });
  const dollars = amount(dollarsBefore, { min: 0, step: "any", placeholder: dollarsBefore ?? "No limit" });
  judge.required = !hasWork;

  const fields = [
    job.replays.map((id) =>
      h("p.note.wary", "It has been replayed already, as ", link(jobLink(id), id), "."),
    ),
    stopped.length &&
      h(
        "ul.stopped",
        stopped.map((leg) => h("li", h("strong", nameOf(job, leg.id)), why(leg))),
      ),
    stopped.some((leg) => leg.kind !== "command") &&
      h("label", `Model for those legs (empty: ${main ? `the main model, ${main}` : "their own"})`, model),
    job.legs.some((leg) => leg.kind === "arbiter") &&
      h("label", `Another judge${hasWork ? " (optional)" : ""}`, judge),
    ranOut && h("p.note.wary", "This job ran into its limits, so twice its budget is filled in."),
    h("label", "Budget of the replay, in tokens", tokens),
    h("label", "Budget of the replay, in dollars", dollars),
  ];
  async function begin() {
    const chosen = {
      model: model.value.trim() || null,
      judge: [judge.value.trim()].filter(Boolean),
      budget_tokens: Number(tokens.value) || null,
      budget_usd: Number(dollars.value) || null,
    };
    try {
      location.hash = jobLink((await start(jobPath(job.id, "/replay"), chosen)).id);
    } catch (error) {
      refresh().catch(() => {}); // If it did start, the job now links to it.
      throw error;
    }
  }
  const explanation = hasWork
    ? "A new job reuses the finished legs, and pays to go on with the rest."
    : "Nothing stopped early. A new job can pay another judge to read the same candidates.";
  ask("Replay this job?", explanation, "Start the replay", begin, fields);
}

function why({ failure, error, cut_short }) {
  return failure ? ` failed (${failure}): ${brief(error ?? "", 240)}` : ` was almost out of ${cut_short}.`;
}
