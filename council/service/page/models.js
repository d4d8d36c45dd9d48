// What the stored jobs say of each model, as a chart of rates with their intervals.
import { get, repeat } from "./api.js";
import { empty, h, percent, redraw, svg, table } from "./dom.js";
import { count, dollars, plural, share } from "./format.js";

export function showModels(node, signal) {
  repeat(5000, signal, async () => {
    const stats = await get("stats", signal);
    const about = `From ${plural(stats.jobs, "job")} in which members competed. A dot is the rate, its band the 95% interval.`;
    redraw(
      node,
      h("div.heading", h("h1", "Models"), h("p.quiet", about)),
      members(stats.models),
      judges(stats.judges),
      picks(stats.picks),
      alone(stats),
    );
  });
}

const cost = (amount) => (amount === null ? h("span.quiet", "unknown") : dollars(amount));

function members(models) {
  if (!models.length) return empty("No contest has ended yet.");
  return table(
    ["Model", "Won", "Passed verification", "Entries#", "Failed#", "Cost#", "Cost a win#"],
    models.map((each) => [
      h("strong.unbroken", each.model),
      interval(each.won, "busy"),
      each.passed ? interval(each.passed, "good") : h("span.quiet", "not run"),
      count(each.entries),
      count(each.failed),
      cost(each.cost_usd),
      each.won.count ? cost(each.cost_per_win_usd) : "–",
    ]),
  );
}

function judges(models) {
  const rows = models.map((each) => [h("strong.unbroken", each.model), interval(each.consistent, "busy")]);
  return rows.length && [h("h2", "Judges"), table(["Model", "Same winner in both orders"], rows)];
}

function picks(models) {
  const rows = models.map((each) => [
    h("strong.unbroken", each.model),
    interval(each.kept, "good"),
    count(each.overruled),
    count(each.undone),
  ]);
  const head = ["Judge", "You kept its pick", "Overruled#", "Undone#"];
  return rows.length && [h("h2", "Picks"), table(head, rows)];
}

function alone({ first_sufficed, models }) {
  const rows = [{ model: "The first member", sufficed: first_sufficed }, ...models]
    .filter((each) => each.sufficed)
    .map((each) => [h("strong.unbroken", each.model), interval(each.sufficed, "good")]);
  const head = ["Member", "Wrote the patch that you kept"];
  return rows.length && [h("h2", "One member alone"), table(head, rows)];
}

function interval({ count: hits, out_of, rate, low, high }, tone) {
  const label = `95% interval from ${share(low)} to ${share(high)}`;
  const chart = svg(
    `svg.${tone}`,
    { role: "img", height: 24 },
    svg("title", label),
    [0, 0.25, 0.5, 0.75, 1].map(percent).map((x) => svg("line.grid", { x1: x, x2: x, y2: 24 })),
    svg("rect", { x: percent(low), width: percent(high - low), y: 7, height: 10, rx: 5 }),
    svg("circle", { cx: percent(rate), cy: 12, r: 5 }),
  );
  return h("div.interval", chart, h("span", h("strong", share(rate)), h("span.quiet", ` ${hits}/${out_of}`)));
}
