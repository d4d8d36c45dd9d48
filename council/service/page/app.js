// Chooses the view from the address: #/jobs[?before=CURSOR], #/jobs/ID[/TAB[/LEG]], #/fleet or #/models.
import { token } from "./api.js";
import { complain, fill, h, loading } from "./dom.js";
import { showFleet } from "./fleet.js";
import { showJob } from "./job/job.js";
import { showJobs } from "./jobs.js";
import { showModels } from "./models.js";

const main = document.querySelector("main");
const TITLES = { jobs: "Jobs", fleet: "Fleet", models: "Models" };
let current = null;

function replaceView() {
  if (current) main.focus();
  current?.leaving.abort();
  current = { leaving: new AbortController(), node: h("div", loading()) };
  document.querySelector("dialog")?.close();
  fill(main, current.node);
  complain();
  scrollTo(0, 0);
  return [current.node, current.leaving.signal];
}

function route() {
  if (location.hash.startsWith("#token=")) {
    token.set(decodeURIComponent(location.hash.slice("#token=".length)));
    history.replaceState(null, "", "#/jobs");
  }
  if (!token.get()) return askForToken();

  const [path, query] = location.hash.slice(2).split("?");
  const [first, jobId, tab, leg] = path.split("/").map(decodeURIComponent);
  const section = Object.hasOwn(TITLES, first) ? first : "jobs";
  document.title = `${jobId || TITLES[section]} · council`;
  for (const each of document.querySelectorAll(".top a")) {
    each.ariaCurrent = each.hash === `#/${section}` ? "page" : null;
  }

  if (section === "fleet") return showFleet(...replaceView());
  if (section === "models") return showModels(...replaceView());
  if (!jobId) return showJobs(...replaceView(), new URLSearchParams(query).get("before"));
  if (current?.jobId !== jobId) {
    const openTab = showJob(...replaceView(), jobId);
    Object.assign(current, { jobId, openTab });
  }
  current.openTab(tab, leg);
}

function askForToken() {
  const [node] = replaceView();
  const input = h("input", { type: "password", required: "", autocomplete: "off", pattern: "[ -~]+" });
  function onsubmit(event) {
    event.preventDefault();
    token.set(input.value.trim());
    route();
  }
  const help = h(
    "p.quiet",
    "Open the link that ",
    h("code", "council serve"),
    " printed, or paste its token here.",
  );
  const fields = [h("label", "Token", input), h("button.primary", "Open")];
  fill(node, h("form.card.asking", { onsubmit }, h("h1", "This council needs its token"), help, fields));
  input.focus();
}

addEventListener("hashchange", route);
addEventListener("token-refused", () => {
  token.forget();
  askForToken();
  complain("The service refused that token. Unless COUNCIL_TOKEN is set, each start makes a new one.");
});
route();
