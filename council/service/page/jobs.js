// The stored jobs, newest first, a page at a time.
import { get, repeat } from "./api.js";
import { badge, empty, fill, h, link, loading, redraw, table } from "./dom.js";
import { brief, count, jobLink, when } from "./format.js";

const PAGE = 50;

export function showJobs(node, signal, before) {
  const list = h("div.jobs", loading());
  fill(node, h("div.heading", h("h1", "Jobs"), finder()), list);
  const query = new URLSearchParams({ limit: PAGE, ...(before && { before }) });
  repeat(2000, signal, async () => {
    const page = await get(`jobs?${query}`, signal);
    redraw(list, page, () => [rows(page.jobs), paging(before, page.next)]);
  });
}

function finder() {
  const input = h("input", {
    type: "search",
    required: "",
    "aria-label": "Job id",
    placeholder: "Go to a job id",
  });
  function onsubmit(event) {
    event.preventDefault();
    location.hash = jobLink(input.value.trim());
  }
  return h("form", { onsubmit, role: "search" }, input);
}

function rows(jobs) {
  if (!jobs.length) return empty("No jobs here. Start one with ", h("code", "council compete"), ".");
  return table(
    ["Task", "Status", "Strategy", "Tokens#", "Submitted", "Job"],
    jobs.map((job) => [
      link(jobLink(job.id), brief(job.task, 140) || job.id),
      badge(job.status),
      job.strategy,
      count(job.tokens),
      h("span.quiet", when(job.created)),
      h("code.quiet", job.id),
    ]),
  );
}

function paging(before, next) {
  const older = next && link(`#/jobs?${new URLSearchParams({ before: next })}`, "Older →");
  return h("nav.paging", { "aria-label": "Pages" }, before && link("#/jobs", "← Newest"), older);
}
