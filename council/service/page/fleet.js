import { get, repeat } from "./api.js";
import { badge, empty, h, redraw, table } from "./dom.js";
import { count, plural } from "./format.js";

export function showFleet(node, signal) {
  repeat(2000, signal, async () => {
    const workers = await get("workers", signal);
    redraw(node, workers, () => [h("div.heading", h("h1", "Fleet"), load(workers)), rows(workers)]);
  });
}

function load(workers) {
  const total = (field) => workers.reduce((sum, worker) => sum + worker[field], 0);
  return h(
    "p.quiet",
    `${plural(workers.length, "worker")}, ${total("busy")} of ${plural(total("slots"), "slot")} busy`,
  );
}

function rows(workers) {
  if (!workers.length)
    return empty("No worker is running. Start one with ", h("code", "council worker"), ".");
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
