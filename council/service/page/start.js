// The form that starts a job, afresh or from an earlier one.
import { get, jobPath, person, repeat, start, withQuery } from "./api.js";
import { fill, h, link, select, tab } from "./dom.js";
import { brief, count, jobLink } from "./format.js";

const KINDS = {
  compete: { tab: "Get a patch", task: "What should change?", again: "What should change in it?" },
  judge: { tab: "Ask a question", task: "Your question", again: "Your next question" },
  review: { tab: "Review a change", task: "What to look at (optional)" },
};
const PRESETS = [
  ["compete", "Standard"],
  ["quick", "Quick: fewer members are paid if the first two agree"],
  ["thorough", "Thorough: adds a tester, and refines the winner"],
];

export function showStart(node, signal, { kind, from }) {
  kind = Object.hasOwn(KINDS, kind) ? kind : "compete";
  repeat(2000, signal, async () => {
    const earlier = from && (await get(jobPath(from.split(":")[0]), signal));
    const repositories = from ? [] : await get("repositories", signal);
    const tabs = Object.keys(KINDS).map((each) => tab(`#/new?kind=${each}`, each === kind, KINDS[each].tab));
    const heading = from
      ? [h("h1", "Go on from ", link(jobLink(earlier.id), from)), h("p.quiet", brief(earlier.task, 200))]
      : h("h1", "New job");
    const isPossible = from || kind === "judge" || repositories.length;
    fill(
      node,
      h("div.heading", h("div", heading)),
      !from && h("nav.tabs", { "aria-label": "Kind of job" }, tabs),
      isPossible
        ? form(kind, from, earlier, repositories, signal)
        : h(
            "p.empty",
            "This server has no repository. It needs ",
            h("code", "council serve --root DIR"),
            ".",
          ),
    );
    return true;
  });
}

function form(kind, from, earlier, repositories, signal) {
  const input = (name, attributes) => h("input", { name, spellcheck: "false", ...attributes });
  const isFix = kind === "compete" && earlier?.strategy === "review";
  const asked = isFix
    ? "Anything else, besides fixing the findings (optional)"
    : KINDS[kind][from ? "again" : "task"];
  const places = [...(kind === "judge" ? [["", "None"]] : []), ...repositories.map((path) => [path, path])];
  const onchange = () => showDefaults(element, signal);
  const element = h(
    "form.card.asking.wide",
    { onsubmit: (event) => submit(event, kind, from) },
    !from && h("label", "Repository", select({ name: "repo", onchange }, places)),
    h("label", asked, h("textarea", { name: "task", rows: 6, required: kind !== "review" && !isFix && "" })),
    kind === "review" && h("label", "Branch to review", input("ref", { placeholder: "What is checked out" })),
    kind === "review" && h("label", "Compare with", input("base", { placeholder: "The default branch" })),
    kind === "compete" && h("label", "A command that the patch must pass", input("verify")),
    kind === "compete" && h("label", "Effort", select({ name: "strategy" }, PRESETS)),
    h("label", "Files: text, images or PDFs", input("files", { type: "file", multiple: "" })),
    h(
      "div.halves",
      h("label", "Members' models, with commas between", input("models")),
      h("label", "The judge's model", input("judge")),
      h("label", "Most tokens to spend", input("budget_tokens", { type: "number", min: 1 })),
      h("label", "Most dollars to spend", input("budget_usd", { type: "number", min: 0.01, step: "any" })),
      h("label", "Your name, for the list of jobs", input("person", { value: person.get() })),
    ),
    h("p.note.bad", { role: "alert" }),
    h("div.actions", h("button.primary", "Start the job")),
  );
  showDefaults(element, signal, earlier);
  return element;
}

/** As placeholders, so that an empty field leaves the choice to the server's settings. */
async function showDefaults(element, signal, earlier) {
  const { elements: fields } = element;
  try {
    const defaults = await get(
      withQuery("defaults", { repo: fields.repo?.value ?? earlier.repository }),
      signal,
    );
    const inherited = (legs, kind) => legs?.some((leg) => leg.kind === kind) && "As in the earlier job";
    const shown = {
      verify: inherited(earlier?.commands, "command") || defaults.verify || "None: patches stay untested",
      models:
        inherited(earlier?.legs, "member") ||
        defaults.members.join(", ") ||
        defaults.team ||
        "provider/model, provider/model",
      judge: inherited(earlier?.legs, "arbiter") || defaults.judge.join(", ") || "provider/model",
      budget_tokens: defaults.budget_tokens ? count(defaults.budget_tokens) : "No limit",
      budget_usd: defaults.budget_usd ?? "No limit",
    };
    for (const [name, text] of Object.entries(shown)) if (fields[name]) fields[name].placeholder = text;
  } catch (error) {
    element.querySelector("[role=alert]").textContent = error.message;
  }
}

async function submit(event, kind, from) {
  event.preventDefault();
  const { target: element } = event;
  const [refusal, confirm] = ["[role=alert]", "button"].map((each) => element.querySelector(each));
  const data = new FormData(element);
  const text = (name) => data.get(name)?.trim() || null;
  const list = (name) =>
    text(name)
      ?.split(/[\s,]+/)
      .filter(Boolean) ?? null;
  [confirm.disabled, refusal.textContent] = [true, ""];
  person.set(text("person") ?? "");
  try {
    const job = await start("jobs", {
      strategy: text("strategy") ?? kind,
      task: text("task") ?? "",
      start_from: from ?? null,
      repo: text("repo"),
      base: kind === "review" ? (text("base") ?? "") : null,
      ref: text("ref"),
      verify: text("verify"),
      files: await Promise.all([...element.elements.files.files].map(upload)),
      models: list("models"),
      judge: list("judge"),
      budget_tokens: Number(text("budget_tokens")) || null,
      budget_usd: Number(text("budget_usd")) || null,
    });
    location.hash = jobLink(job.id);
  } catch (error) {
    [confirm.disabled, refusal.textContent] = [false, error.message];
  }
}

function upload(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, content: reader.result.split(";base64,").at(-1) });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  });
}
