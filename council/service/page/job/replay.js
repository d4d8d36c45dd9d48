// The dialog for a replay: what stopped and why, and what to go on with.
import { get, jobPath, start } from "../api.js";
import { ask } from "../dialog.js";
import { h, link } from "../dom.js";
import { brief, jobLink, nameOf } from "../format.js";

export async function replay(job, refresh) {
  // A finished job's page is not read again, and somebody may have replayed it since.
  const [replays, prospect] = await Promise.all(
    ["/replays", "/replay"].map((each) => get(jobPath(job.id, each))),
  );
  const { legs, main, has_work: hasWork } = prospect;
  const stopped = [...job.legs, ...job.commands].filter((leg) => legs.includes(leg.id));
  const spent = prospect.ran_out_of_budget && tighterBudget(job);
  const [model, judge] = [0, 1].map(() => h("input", { placeholder: "provider/model", spellcheck: "false" }));
  function amount(name, more) {
    const before = job.limits[name] || null;
    const value = before && before * (name === spent ? 2 : 1);
    return h("input", { type: "number", value, placeholder: before ?? "No limit", ...more });
  }
  const [tokens, dollars] = [
    amount("budget_tokens", { min: 1 }),
    amount("budget_usd", { min: 0, step: "any" }),
  ];
  judge.required = !hasWork;

  const fields = [
    replays.map((id) => h("p.note.wary", "It has been replayed already, as ", link(jobLink(id), id), ".")),
    stopped.length &&
      h(
        "ul.stopped",
        stopped.map((leg) => h("li", h("strong", nameOf(job, leg.id)), why(leg))),
      ),
    stopped.some((leg) => leg.kind !== "command") &&
      h("label", `Model for those legs (empty: ${main ? `the main model, ${main}` : "their own"})`, model),
    job.legs.some((leg) => leg.kind === "arbiter") &&
      h("label", `Another judge${hasWork ? " (optional)" : ""}`, judge),
    spent && h("p.note.wary", "This job ran out of budget, so twice that budget is filled in."),
    prospect.ran_out_of_steps &&
      h("p.note", "A leg that ran out of steps goes on from its last one, with as many again."),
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

/** The name of the budget of which the greater part was used. */
function tighterBudget({ limits, tokens, usage }) {
  const inTokens = limits.budget_tokens ? tokens / limits.budget_tokens : -1;
  return limits.budget_usd && usage.cost_usd / limits.budget_usd > inTokens ? "budget_usd" : "budget_tokens";
}

function why({ failure, error, cut_short }) {
  return failure ? ` failed (${failure}): ${brief(error ?? "", 240)}` : ` was almost out of ${cut_short}.`;
}
