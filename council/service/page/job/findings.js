// A review's findings, each under the line that it is about. The dismissed are folded away.
import { badge, empty, fold, h, table } from "../dom.js";
import { isFinished, nameOf, plural, visible } from "../format.js";
import { output } from "./output.js";

const TONES = { blocker: "bad", major: "wary", minor: "plain" };

export const findings = {
  title: "Findings",
  applies: (job) => job.strategy === "review",
  draw({ job }) {
    if (!isFinished(job)) return empty("The findings come when the review has ended.");
    const { dismissed = [], standing = [] } = Object.groupBy(job.findings, ({ status }) =>
      status === "dismissed" ? status : "standing",
    );
    const cards = (some) => some.map((finding) => card(job, finding));
    const unread = job.unread.map(({ file, reason }) => [h("code", visible(file)), reason]);
    return [
      standing.length ? cards(standing) : empty("No finding was upheld."),
      unread.length && [h("h2", "Files that nobody read in full"), table(["File", "Why"], unread)],
      dismissed.length &&
        fold("dismissed", plural(dismissed.length, "dismissed finding"), () => cards(dismissed)),
    ];
  },
};

function card(job, finding) {
  const { id, file, line, severity, status, excerpt, reproduced } = finding;
  const place = `${file}:${line}`;
  const rows = (excerpt?.lines ?? []).map((text, index) => {
    const number = excerpt.first_line + index;
    const row = [h("span.gutter", String(number)), h("span", visible(text))];
    return h(number === line ? "div.removed" : "div", row);
  });
  const after = excerpt ? line - excerpt.first_line + 1 : 0;
  return h(
    "article.card.candidate.finding",
    { "aria-label": place },
    h(
      "header.title",
      h("h3", h("code", visible(place)), excerpt?.deleted && " (deleted)"),
      badge(severity, status === "dismissed" ? "plain" : TONES[severity]),
      status !== "upheld" && badge(status),
      reproduced !== null &&
        badge(reproduced ? "reproduced" : "not reproduced", reproduced ? "busy" : "plain"),
    ),
    h("div.diff", rows.slice(0, after)),
    remark(job, finding),
    h("div.diff", rows.slice(after)),
    finding.reproductions.map((run, index) => fold(`${id}/${index}`, "Reproduction", () => results(run))),
  );
}

function remark(job, { issue, also, reason, found_by }) {
  return h(
    "div.remark",
    h("p.prose", issue),
    also.map((words) => h("p.prose.quiet", `In other words: ${words}`)),
    reason && h("p.prose.quiet", `Ruling: ${reason}`),
    h("p.quiet", `Found by ${found_by.map((leg) => nameOf(job, leg)).join(", ")}`),
  );
}

function results({ command, on_change, on_base }) {
  const side = (words, result) => [
    h(
      "p.padded",
      words,
      " ",
      badge(!result ? "not run" : result.timed_out ? "timed out" : `exit ${result.exit_code}`),
    ),
    result?.output && h("pre.output", output(result.output)),
  ];
  return [
    h("pre.output", visible(command)),
    side("With the change", on_change),
    side("On the base", on_base),
  ];
}
