// A row for each leg, coloured by the worker that ran it.
import { badge, empty, fold, h, percent, svg, table } from "../dom.js";
import { count, duration, isFinished, modelOf } from "../format.js";

const WORKER_COLOURS = 6;
const LOGGED = 300;
const MARKS = {
  recovered: (event) => `recovered on ${event.model} after a failure (${event.text})`,
  lost: (event) => `taken over: lost ${event.worker}`,
  "handed-over": (event) => `taken over: ${event.worker} handed it on`,
};
const timeOf = (event) => Number.parseInt(event.id);
const workerOf = (event) => event.worker ?? "";

export const timeline = {
  title: "Timeline",
  applies: () => true,
  draw({ job, events }) {
    if (!events.length) return empty(isFinished(job) ? "Nothing ran." : "Waiting for a worker.");
    const start = timeOf(events[0]);
    const end = Math.max(timeOf(events.at(-1)), job.status === "running" ? Date.now() : 0, start + 1);
    const workers = [...new Set(events.filter((event) => event.kind === "started").map(workerOf))];
    const scale = {
      end,
      at: (time) => (time - start) / (end - start),
      colour: (worker) => `worker-${Math.max(0, workers.indexOf(worker)) % WORKER_COLOURS}`,
    };
    const work = new Map([...job.legs, ...job.commands].map((leg) => [leg.id, leg]));
    const lanes = [...Map.groupBy(events, (event) => event.leg)];
    return [
      h(
        "div.card.timeline",
        h(
          "div.lane",
          h("span"),
          h(
            "div.axis.quiet",
            [0, 0.5, 1].map((part) => h("span", duration(part * (end - start)))),
          ),
        ),
        lanes.map(([id, own]) => lane(id ?? "coordinator", id ? work.get(id) : null, own, scale)),
        legend(workers, scale),
      ),
      fold("log", `Events (${count(events.length)})`, () => log(events, start), { open: !isFinished(job) }),
    ];
  },
};

/** The stretches for which it was queued or running. Any other event that changes its state ends one. */
function stretches(events, end) {
  const turns = events.filter((event) => !["step", "note", "warning", "skipped"].includes(event.kind));
  return turns
    .map((event, index) => ({ event, until: turns[index + 1] ? timeOf(turns[index + 1]) : end }))
    .filter(({ event }) => ["queued", "started"].includes(event.kind) || event.kind in MARKS);
}

function lane(name, leg, events, scale) {
  const x = (event) => percent(scale.at(timeOf(event)));
  const ending = endingOf(leg);
  const bars = stretches(events, scale.end).map(({ event, until }) => {
    const runs = event.kind === "started";
    const width = percent(Math.max(0.003, scale.at(until) - scale.at(timeOf(event))));
    const shape = runs ? { y: 5, height: 14, rx: 3 } : { y: 11, height: 2 };
    const title = svg(
      "title",
      `${runs ? `On ${event.worker}` : "Queued"} for ${duration(until - timeOf(event))}`,
    );
    return svg(
      `rect.${!runs ? "queued" : ending?.failed ? "bad" : scale.colour(workerOf(event))}`,
      { x: x(event), width, ...shape },
      title,
    );
  });
  const steps = events.filter((event) => event.kind === "step");
  const marks = events.filter((event) => event.kind in MARKS);
  const chart = svg(
    "svg",
    { height: 24 },
    bars,
    steps.map((event) =>
      svg("line.step", { x1: x(event), x2: x(event), y1: 20, y2: 24 }, svg("title", event.text)),
    ),
    marks.map((event) => svg(`circle.${toneOf(event)}`, { cx: x(event), cy: 12, r: 6 })),
  );
  const ranOn = new Set(events.filter((event) => event.kind === "started").map(workerOf));
  return h(
    "div.lane",
    { "data-key": name },
    h("div", h("strong", name), " ", h("span.quiet", modelOf(leg))),
    h(
      "div",
      chart,
      ranOn.size > 1 && h("p.quiet", [...ranOn].join(" → ")),
      marks.map((event) => h(`p.${toneOf(event)}`, MARKS[event.kind](event))),
    ),
    h(
      "div",
      leg && badge(ending.words, ending.failed ? "bad" : undefined),
      leg?.reused_from && badge("reused"),
    ),
  );
}

/** A command that ran to its end is "done" even if it failed. */
function endingOf(leg) {
  const { timed_out, exit_code } = leg?.result ?? {};
  if (timed_out || exit_code) return { words: timed_out ? "timed out" : `exit ${exit_code}`, failed: true };
  return leg && { words: leg.result ? "passed" : leg.status, failed: leg.status === "failed" };
}

const toneOf = (mark) => (mark.kind === "recovered" ? "wary" : "bad");

function legend(workers, scale) {
  return h(
    "p.legend",
    workers.map((worker) => h("span", h(`i.${scale.colour(worker)}`), worker)),
    h("span", h("i.queued"), "queued"),
    h("span", h("i.bad"), "failed"),
    h("span", h("i.tick.quiet"), "step"),
    h("span", h("i.wary.round"), "recovery"),
    h("span", h("i.bad.round"), "takeover"),
  );
}

function log(events, start) {
  const latest = events.slice(-LOGGED).reverse();
  const row = (event) => [duration(timeOf(event) - start), event.leg, event.kind, event.worker, event.text];
  return [
    table(
      ["At#", "Leg", "Event", "Worker", "Detail"],
      latest.map(row),
      latest.map((event) => event.id),
    ),
    events.length > LOGGED && h("p.quiet", `These are the latest ${LOGGED}.`),
  ];
}
