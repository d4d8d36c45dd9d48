// What a person can do to a job. Whatever spends tokens or ends work asks first.
import { downloadPatch, jobPath, post } from "../api.js";
import { button, complain, h } from "../dom.js";
import { isFinished, jobLink } from "../format.js";
import { isPatch } from "./diff.js";

export function actions(job, refresh) {
  const work = [...job.legs, ...job.commands];
  const unfinished =
    work.some((leg) => leg.failure || leg.cut_short) || job.gates.some((gate) => !gate.approved);
  const hasPatch = isPatch(job.answer) || job.legs.some((leg) => leg.id === job.winner && leg.files.length);
  return h(
    "div.actions",
    !isFinished(job) && button("Cancel job", () => cancel(job, refresh)),
    isFinished(job) && (unfinished || job.judging) && button("Replay", () => replay(job)),
    isFinished(job) && hasPatch && primary(button("Download the patch", () => downloadPatch(job.id))),
  );
}

export function gateActions(job, gate, refresh) {
  const answer = (verb) => post(jobPath(job.id, `/${verb}`), { gate: gate.key }).then(refresh);
  const approve = () => answer("approve").catch((error) => complain(error.message));
  const reject = () => ask("Reject this?", "Nothing will be built on it.", "Reject", () => answer("reject"));
  return h(
    "div.actions",
    button("Reject", reject, `reject/${gate.key}`),
    primary(button("Approve", approve, `approve/${gate.key}`)),
  );
}

function cancel(job, refresh) {
  const stop = () => post(jobPath(job.id, "/cancel")).then(refresh);
  ask("Cancel this job?", "It stops spending. Its work so far is kept.", "Stop it", stop);
}

function replay(job) {
  const [model, judge] = [0, 1].map(() => h("input", { placeholder: "provider/model", spellcheck: "false" }));
  const fields = [
    h("label", "Model for the failed legs (empty: the main model, or else their own)", model),
    job.legs.some((leg) => leg.kind === "arbiter") && h("label", "Another judge (optional)", judge),
  ];
  async function start() {
    const choices = { model: model.value.trim() || null, judge: [judge.value.trim()].filter(Boolean) };
    location.hash = jobLink((await post(jobPath(job.id, "/replay"), choices)).id);
  }
  const explanation = "A new job reuses the good legs and pays to go on with those that stopped.";
  ask("Replay this job?", explanation, "Start the replay", start, fields);
}

function ask(question, explanation, verb, act, fields) {
  const [refusal, confirm] = [h("p.note.bad", { role: "alert" }), h("button.primary", verb)];
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true; // A double click must not pay for two replays.
    try {
      await act();
      dialog.close();
    } catch (error) {
      refusal.textContent = error.message;
      confirm.disabled = false;
      confirm.focus();
    }
  }
  const choices = h(
    "div.actions",
    button("Back", () => dialog.close()),
    confirm,
  );
  const form = h(
    "form.asking",
    { onsubmit },
    h("h1", question),
    h("p.quiet", explanation),
    fields,
    refusal,
    choices,
  );
  const dialog = h("dialog.card", { "aria-label": question, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}

const primary = (element) => Object.assign(element, { className: "primary" });
