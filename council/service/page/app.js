// Chooses the view from the address: #/SECTION[?QUERY], or #/jobs/ID[/TAB[/LEG]].
import { token } from "./api.js";
import { choices, complain, fill, h, loading } from "./dom.js";
import { showFleet } from "./fleet.js";
import { showJob } from "./job/job.js";
import { showJobs } from "./jobs.js";
import { showModels } from "./models.js";
import { showSpending } from "./spending.js";
import { showStart } from "./start.js";

const SECTIONS = {
  jobs: ["Jobs", showJobs],
  new: ["New job", showStart],
  spending: ["Spending", showSpending],
  fleet: ["Fleet", showFleet],
  models: ["Models", showModels],
};
const [main, signOut] = ["main", "#sign-out"].map((selector) => document.querySelector(selector));
let current = null;

function replaceView() {
  if (current) main.focus({ preventScroll: true });
  current?.leaving.abort();
  current = { leaving: new AbortController(), node: h("div", loading()) };
  document.querySelector("dialog")?.close();
  choices.clear();
  fill(main, current.node);
  complain();
  scrollTo(0, 0);
  return [current.node, current.leaving.signal];
}

/** The token in a link that `council serve` printed, or else the text itself. */
function tokenIn(text) {
  const fragment = text.split("#token=")[1];
  return fragment ? new URLSearchParams(`token=${fragment.replaceAll("+", "%2B")}`).get("token") : text;
}

function route() {
  if (location.hash.startsWith("#token=")) {
    token.set(tokenIn(location.hash));
    history.replaceState(null, "", "#/jobs");
  }
  signOut.hidden = !token.get();
  if (!token.get()) return askForToken();

  const [path, query] = location.hash.slice(2).split("?");
  const [first, jobId, tab, leg] = path.split("/").map(decodeURIComponent);
  const section = Object.hasOwn(SECTIONS, first) ? first : "jobs";
  const [title, show] = SECTIONS[section];
  document.title = `${jobId || title} · council`;
  for (const each of document.querySelectorAll(".top a")) {
    each.ariaCurrent = each.hash === `#/${section}` ? "page" : null;
  }

  if (section !== "jobs" || !jobId)
    return show(...replaceView(), Object.fromEntries(new URLSearchParams(query)));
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
    token.set(tokenIn(input.value.trim()));
    route();
  }
  const help = h("p.quiet", "Paste the link that ", h("code", "council serve"), " printed, or its token.");
  const fields = [h("label", "Token", input), h("button.primary", "Open")];
  fill(node, h("form.card.asking", { onsubmit }, h("h1", "This council needs its token"), help, fields));
  input.focus();
}

function forgetToken() {
  token.forget();
  route();
}

history.scrollRestoration = "manual"; // A list is not there yet when the browser would scroll it.
signOut.onclick = forgetToken;
addEventListener("hashchange", route);
addEventListener(
  "storage",
  ({ key, oldValue, newValue }) => key === "token" && !(oldValue && newValue) && route(),
);
addEventListener("token-refused", () => {
  forgetToken();
  complain("The service refused that token. Unless COUNCIL_TOKEN is set, each start makes a new one.");
});
route();
