export const count = (number) => (number == null ? "unknown" : number.toLocaleString("en"));
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const dollars = (amount) =>
  amount == null ? "cost unknown" : `$${amount.toFixed(amount < 1 ? 4 : 2)}`;
export const share = (fraction) => `${Math.round(100 * fraction)}%`;
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function duration(ms) {
  if (ms < 59_950) return `${(ms / 1000).toFixed(ms < 1000 ? 2 : 1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function brief(text, width) {
  const words = text
    .slice(0, 4 * width)
    .trim()
    .replace(/\s+/g, " ");
  return words.length > width ? `${words.slice(0, width - 1)}…` : words;
}

/** Tokens count as the budget counts them, without cache reads. */
export function spending(...usages) {
  const sum = (part) => usages.reduce((total, usage) => total + part(usage), 0);
  const tokens = plural(
    sum((usage) => usage.input + usage.cache_write + usage.output),
    "token",
  );
  if (usages.some((usage) => usage.unknown)) return `${tokens} and an unmetered amount`;
  const priced = usages.every((usage) => usage.cost_usd != null);
  const estimate = usages.some((usage) => usage.estimated) ? " (partly estimated)" : "";
  return `${tokens}, ${dollars(priced ? sum((usage) => usage.cost_usd) : null)}${estimate}`;
}

export const modelOf = (leg) => [leg?.harness, leg?.attempts.at(-1)?.model].filter(Boolean).join(" on ");

export function nameOf(job, legId) {
  const model = modelOf(job.legs.find((leg) => leg.id === legId));
  return model ? `${legId} (${model})` : legId;
}

export const isFinished = (job) => !["queued", "running", "waiting"].includes(job.status);
export const jobLink = (...parts) => `#/jobs/${parts.map(encodeURIComponent).join("/")}`;
export const folderName = (path) => path.split("/").at(-1);

/** "waiting" alone would not say for what. */
export const statusOf = (job) =>
  job.needs_approval ? "needs approval" : job.stalled ? "stalled" : job.status;

// These could hide or reorder code in front of the person who approves it.
const INVISIBLE = /(?![\t\r\n])[\p{Cc}\p{Bidi_Control}\u200b]|\r(?!\n|$)/gu;

export function visible(text) {
  const named = (character) => `<U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}>`;
  return text.replace(INVISIBLE, named);
}
