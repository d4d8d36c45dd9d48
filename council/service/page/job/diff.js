// The lines of a patch, which the service has parsed, with their syntax and their changed words marked.
import { jobPath, withQuery } from "../api.js";
import { badge, button, choices, fold, h } from "../dom.js";
import { count, visible } from "../format.js";

const LINES_AT_ONCE = 500;
const LONGEST_LINE = 1000;
const KINDS = { "+": "added", "-": "removed", "@": "hunk", " ": "same" };

export const isPatch = (text) => Boolean(text?.startsWith("diff --git "));

/** The loader's entry for a leg's, a stage's or the job's patch. */
export const diffOf = ({ job, load }, query, version) =>
  load(withQuery(jobPath(job.id, "/diff"), query), version);

/** Deleted and generated files are folded, as there is seldom anything to read in them. */
export const isMinor = (file) => file.generated || file.status === "deleted";

export function fileByFile(state, key, files) {
  return files.map((file) => {
    const own = `${key}/${file.path}`;
    const title = [h("code", visible(file.path)), " ", remarks(file), counts([file])];
    return fold(own, title, () => lines(state, own, file, LINES_AT_ONCE), { open: !isMinor(file) });
  });
}

export function counts(files) {
  const total = (sign) =>
    files.reduce((sum, file) => sum + file.lines.filter(([own]) => own === sign).length, 0);
  return h("span.counts", h("span.good", ` +${count(total("+"))}`), h("span.bad", ` −${count(total("-"))}`));
}

export function remarks({ status, old_path, path, mode, generated }) {
  return [
    ["added", "deleted"].includes(status) && badge(status),
    old_path && badge(`renamed from ${visible(old_path)} to ${visible(path)}`),
    mode && badge(`mode ${mode}`),
    generated && badge("generated"),
  ];
}

/** Its first lines, and a button for more. Files that share a `key` grow together. */
export function lines({ choose }, key, file, atFirst) {
  if (file.binary) return h("p.padded.quiet", "Binary. The download has it.");
  const shown = choices.get(`${key}/lines`) ?? atFirst;
  const rows = file.lines.slice(0, shown).map(([sign, before, after, text, colours], place) => {
    const whole = `${key}/${place}/whole`;
    const cut = choices.get(whole) ? 0 : Math.max(0, text.length - LONGEST_LINE);
    const rest = cut && button(`Show ${count(cut)} more characters`, () => choose(whole, true));
    return {
      sign,
      number: after ?? before,
      characters: [...text.slice(0, text.length - cut)],
      colours,
      rest,
    };
  });
  markChanges(rows);
  const left = file.lines.length - shown;
  const more = () => choose(`${key}/lines`, shown + LINES_AT_ONCE);
  return h(
    "div.diff",
    rows.map(line),
    left > 0 && button(`Show more of the ${count(left)} lines left`, more, { key: "more" }),
    left > LINES_AT_ONCE && button("Show all", () => choose(`${key}/lines`, Infinity)),
  );
}

/** Where as many lines come as go, each most likely replaces the one in its place. */
function markChanges(rows) {
  const signs = rows.map((row) => row.sign).join("");
  for (const { index, 1: removed, 2: added } of signs.matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let row = index; row < index + removed.length; row++)
      markChange(rows[row], rows[row + removed.length]);
  }
}

function markChange(...pair) {
  const [one, other] = pair.map((row) => row.characters.join("").match(/\w+|./gsu) ?? []);
  const shorter = Math.min(one.length, other.length);
  let [head, tail] = [0, 0];
  while (head < shorter && one[head] === other[head]) head++;
  while (head + tail < shorter && one.at(-1 - tail) === other.at(-1 - tail)) tail++;
  const length = (words) => [...words.join("")].length;
  const [start, end] = [length(one.slice(0, head)), length(one.slice(one.length - tail))];
  for (const row of pair) row.changed = [start, row.characters.length - end];
}

function line({ sign, number, characters, colours, rest, changed = [0, 0] }) {
  function coloured(from, to) {
    const text = (start, end) => visible(characters.slice(start, end).join(""));
    const parts = [];
    for (const [start, end, kind] of colours.filter(([start, end]) => start < to && end > from)) {
      parts.push(text(from, start), h(`span.${kind}`, text(Math.max(from, start), Math.min(to, end))));
      from = Math.min(to, end);
    }
    return [parts, text(from, to)];
  }
  const [start, end] = changed;
  const text = [
    coloured(0, start),
    start < end && h("mark", coloured(start, end), characters[end - 1] === "\r" && "<CR>"),
    coloured(end, characters.length),
    rest,
  ];
  return h(`div.${KINDS[sign]}`, h("span.gutter", number && `${number} ${sign}`), h("span", text));
}
