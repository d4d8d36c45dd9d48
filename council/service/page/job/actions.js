// What a person can do to a job. Whatever spends tokens or ends work asks first.
import { downloadPatch, jobPath, post, withQuery } from "../api.js";
import { ask } from "../dialog.js";
import { button, complain, h } from "../dom.js";
import { isFinished } from "../format.js";
import { isPatch } from "./diff.js";
import { replay } from "./replay.js";

export function actions({ job, refresh }) {
  if (!isFinished(job))
    return h(
      "div.actions",
      button("Cancel job", () => cancel(job, refresh)),
    );
  const hasStopped = [...job.legs, ...job.commands].some((leg) => leg.failure || leg.cut_short);
  const isUnfinished = hasStopped || job.interrupted || job.status === "cancelled";
  const canReplay = isUnfinished || job.gates.some((gate) => !gate.approved) || job.legs.some(isArbiter);
  const hasPatch = isPatch(job.answer) || job.legs.some((leg) => leg.id === job.winner && leg.files.length);
  return h(
    "div.actions",
    canReplay && button("Replay", () => replay(job, refresh).catch((error) => complain(error.message))),
    job.answer && goOn("Follow up", "judge", job.id),
    job.findings.some((each) => each.status === "upheld") && goOn("Fix the findings", "compete", job.id),
    hasPatch && goOn("Refine", "compete", job.id),
    hasPatch && button("Download the patch", () => downloadPatch(job.id), { primary: true }),
  );
}

/** A link to the form for a job that starts from `JOB[:LEG]`. */
export const goOn = (text, kind, from) => h("a.button", { href: withQuery("#/new", { kind, from }) }, text);

const isArbiter = (leg) => leg.kind === "arbiter";

function cancel(job, refresh) {
  const stop = () => post(jobPath(job.id, "/cancel")).then(refresh);
  ask("Cancel this job?", "It stops spending. Its work so far is kept.", "Stop it", stop);
}
