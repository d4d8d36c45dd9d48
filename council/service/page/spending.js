// What the stored jobs have spent, by day, model, repository and person.
import { get, repeat, withQuery } from "./api.js";
import { empty, h, link, redraw, select, table } from "./dom.js";
import { count, dollars, plural } from "./format.js";

const PERIODS = ["1", "7", "30", "365"].map((days) => [days, days === "1" ? "Today" : `${days} days`]);
const jobsOf = (filter) => (name) => (name ? link(withQuery("#/jobs", { [filter]: name }), name) : null);
const GROUPS = [
  ["days", "Day"],
  ["models", "Model"],
  ["repositories", "Repository", jobsOf("repository"), "No repository"],
  ["people", "Person", jobsOf("submitted_by"), "Not recorded"],
];

export function showSpending(node, signal, { days = "30" }) {
  const onchange = ({ target }) => (location.hash = withQuery("#/spending", { days: target.value }));
  repeat(15_000, signal, async () => {
    const spent = await get(
      withQuery("spending", { days, utc_offset: -new Date().getTimezoneOffset() }),
      signal,
    );
    const inAll = `${plural(spent.total.tokens, "token")}, ${cost(spent.total)}`;
    redraw(
      node,
      h(
        "div.heading",
        h("h1", `Spending: ${inAll}`),
        select({ "aria-label": "Period", onchange }, PERIODS, days),
      ),
      spent.days.length
        ? h(
            "div.halves",
            GROUPS.map((each) => group(spent, ...each)),
          )
        : empty("Nothing was spent."),
      h("p.quiet", "A job counts on the day that it was submitted, until it is deleted."),
    );
  });
}

function cost({ cost_usd, unpriced }) {
  if (!unpriced) return dollars(cost_usd);
  return cost_usd ? `over ${dollars(cost_usd)}` : "cost unknown";
}

function group(spent, field, heading, named = (name) => name, nameless = "") {
  const measure = spent.total.unpriced ? "tokens" : "cost_usd";
  const max = Math.max(...spent[field].map((each) => each[measure])) || 1;
  const rows = spent[field].map((each) => [
    named(each.name) ?? h("span.quiet", nameless),
    h("progress", { max, value: each[measure], "aria-hidden": "true" }),
    count(each.tokens),
    cost(each),
  ]);
  return table([heading, "", "Tokens#", "Cost#"], rows);
}
