// The stored jobs, newest first, a page at a time, with a search and filters.
import { get, repeat, withQuery } from "./api.js";
import { badge, empty, fill, h, link, loading, redraw, select, table } from "./dom.js";
import { brief, count, dollars, folderName, jobLink, statusOf, when } from "./format.js";

const PAGE = 50;
const STATUSES = [
  ["", "Any status"],
  ["waiting", "needs approval"],
  ...["queued", "running", "done", "undecided", "failed", "cancelled"].map((each) => [each, each]),
];
const listLink = (query) => withQuery("#/jobs", query);

/** The field from which the search was sent. It gets the focus back in the new view. */
let searchedFrom = null;

export function showJobs(node, signal, { before, ...filters }) {
  const list = h("div.jobs", loading());
  fill(node, h("div.heading", h("h1", "Jobs"), finder(filters)), list);
  node.querySelector("form").elements[searchedFrom]?.focus();
  searchedFrom = null;
  const isFiltered = Object.values(filters).some(Boolean);
  let scrollBackTo = history.state?.scrolled;
  const note = () => history.replaceState({ scrolled: scrollY }, "");
  node.addEventListener("click", note, { capture: true });
  document.querySelector(".top").addEventListener("click", note, { capture: true, signal });

  // A search reads every job, so it is repeated less often.
  repeat(isFiltered ? 6000 : 2000, signal, async () => {
    const page = await get(withQuery("jobs", { ...filters, before, limit: PAGE }), signal);
    if (page.jobs.some((job) => job.id === filters.search)) return location.replace(jobLink(filters.search));
    const none = isFiltered
      ? empty("No job matches.")
      : empty("No jobs yet. ", link("#/new", "Start one"), ".");
    redraw(list, page.jobs.length ? rows(page.jobs, filters) : none, paging(filters, before, page.next));
    if (scrollBackTo) scrollTo(0, scrollBackTo);
    scrollBackTo = null;
  });
}

function finder(filters) {
  const field = (name, label) =>
    h("input", { type: "search", name, value: filters[name], "aria-label": label, placeholder: label });
  function onsubmit(event) {
    event.preventDefault();
    const query = Object.fromEntries(
      [...new FormData(event.target)].map(([name, text]) => [name, text.trim()]),
    );
    searchedFrom = document.activeElement.name;
    location.hash = listLink(query);
  }
  const onchange = ({ target }) => target.form.requestSubmit();
  return h(
    "form.actions",
    { onsubmit, role: "search" },
    field("search", "Words, or a job id"),
    select({ name: "status", "aria-label": "Status", onchange }, STATUSES, filters.status),
    field("repository", "Repository"),
    field("submitted_by", "Person"),
    h("button", "Search"),
  );
}

function rows(jobs, filters) {
  const only = (name, value, text = value) =>
    value && h("a.quiet", { href: listLink({ ...filters, [name]: value }), title: `Only ${value}` }, text);
  return table(
    ["Task", "Status", "Strategy", "Repository", "Person", "Tokens#", "Cost#", "Submitted", "Job"],
    jobs.map((job) => [
      link(jobLink(job.id), brief(job.task, 140) || job.id),
      h("span", { title: job.stalled }, badge(statusOf(job))),
      job.strategy,
      only("repository", job.repository, job.repository && folderName(job.repository)),
      only("submitted_by", job.submitted_by),
      count(job.tokens),
      job.cost_usd === null ? h("span.quiet", "unknown") : dollars(job.cost_usd),
      h("span.quiet", when(job.created)),
      h("code.quiet", job.id),
    ]),
    jobs.map((job) => job.id),
  );
}

function paging(filters, before, next) {
  const older = next && link(listLink({ ...filters, before: next }), "Older →");
  return h("nav.paging", { "aria-label": "Pages" }, before && link(listLink(filters), "← Newest"), older);
}
