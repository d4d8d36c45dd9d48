// The workers, those that were lost, and the work that waits for one.
import { get, repeat } from "./api.js";
import { badge, empty, h, redraw, table } from "./dom.js";
import { count, duration, plural, when } from "./format.js";

export function showFleet(node, signal) {
  repeat(2000, signal, async () => {
    const { workers, lost, queues, embedded } = await get("fleet", signal);
    redraw(
      node,
      h("div.heading", h("h1", "Fleet"), load(workers)),
      workers.length
        ? rows(workers)
        : empty("No worker is running. ", embedded ? "A job starts its own." : howToStart()),
      h("div.halves", backlog(queues), losses(lost)),
    );
  });
}

function backlog(queues) {
  const rows = Object.entries(queues)
    .filter(([, { depth }]) => depth)
    .map(([name, { depth, oldest_seconds }]) => [name, count(depth), duration(1000 * oldest_seconds)]);
  const body = rows.length
    ? table(["Queue", "Waiting#", "Longest wait#"], rows)
    : h("p.quiet", "Nothing waits.");
  return h("div", h("h2", "Waiting for a worker"), body);
}

function losses(lost) {
  const rows = Object.entries(lost).map(([id, time]) => [
    [h("code", id), " ", badge("lost", "bad")],
    when(time),
  ]);
  const body = rows.length ? table(["Worker", "Last heard from"], rows) : h("p.quiet", "None.");
  return h("div", h("h2", "Lost in the last day"), body);
}

function load(workers) {
  const total = (field) => workers.reduce((sum, worker) => sum + worker[field], 0);
  return h(
    "p.quiet",
    `${plural(workers.length, "worker")}, ${total("busy")} of ${plural(total("slots"), "slot")} busy`,
  );
}

const howToStart = () => ["Start one with ", h("code", "council worker"), "."];

function rows(workers) {
  const listed = (names) => names.join(", ") || "–";
  return table(
    ["Worker", "Legs", "Jobs#", "Pool", "Sandbox", "Providers", "Harnesses", "MCP servers", "Version"],
    workers.map((worker) => [
      h("code", worker.id),
      h(
        "label.unbroken",
        h("progress", { max: worker.slots, value: worker.busy }),
        ` ${worker.busy} of ${worker.slots}`,
      ),
      count(worker.jobs),
      worker.pool,
      worker.sandbox ? badge("on", "good") : badge("off", "wary"),
      listed(worker.providers),
      listed(Object.keys(worker.harnesses)),
      listed(worker.mcp),
      worker.version,
    ]),
  );
}
