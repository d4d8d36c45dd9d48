// A git patch, file by file, with the changed part of each changed line marked.
import { button, fold, h } from "../dom.js";
import { count } from "../format.js";

const LINES_AT_ONCE = 500;
const KINDS = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };
// These could hide or reorder code in front of the person who approves it.
const INVISIBLE = /(?![\t\r])[\p{Cc}\p{Bidi_Control}\u200b]|\r(?!$)/gu;

export const isPatch = (text) => Boolean(text?.startsWith("diff --git "));

export function diff(key, patch) {
  let shown = 0;
  return patch.split(/(?<=\n)(?=diff --git )/).map((text) => {
    const lines = text.replace(/\n$/, "").split("\n");
    const firstHunk = lines.findIndex((line) => line.startsWith("@@") || line === "GIT binary patch");
    const header = firstHunk < 0 ? lines : lines.slice(0, firstHunk);
    const binary = lines[firstHunk] === "GIT binary patch";
    const body = binary ? ["\\ Binary, or not UTF-8. The download has it."] : lines.slice(header.length);
    const open = shown < LINES_AT_ONCE;
    shown += body.length + 1;
    return fold(`${key}/${header[0]}`, title(header), () => h("div.diff", batch(parse(body))), open);
  });
}

function title([first, ...rest]) {
  const paths = first.slice("diff --git ".length);
  const path = paths.match(/^a\/(.*) b\/\1$/s)?.[1] ?? paths;
  const remarks = rest.filter((line) => /^(new|deleted|rename from)/.test(line));
  return [h("code", visible(path)), h("span.quiet", ` ${remarks.join(", ").replace(" mode 100644", "")}`)];
}

function parse(lines) {
  let [before, after] = [0, 0];
  const rows = lines.map((line) => {
    const kind = KINDS[line[0]] ?? "same";
    const starts = line.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (starts) [before, after] = starts.slice(1).map(Number);
    if (kind === "hunk") return { kind, text: visible(line) };
    if (kind === "same") before++;
    return {
      kind,
      sign: line[0],
      number: kind === "removed" ? before++ : after++,
      text: visible(line.slice(1)),
    };
  });
  // Where as many lines come as go, each most likely replaces the one in its place.
  for (const run of rows
    .map((row) => row.sign ?? "@")
    .join("")
    .matchAll(/(-+)(\+*)/g)) {
    const size = run[1].length;
    if (size !== run[2].length) continue;
    for (let row = run.index; row < run.index + size; row++) markChange(rows[row], rows[row + size]);
  }
  return rows;
}

function markChange(removed, added) {
  const [one, other] = [removed, added].map((row) => row.text.match(/\w+|./gsu) ?? []);
  const shorter = Math.min(one.length, other.length);
  let [head, tail] = [0, 0];
  while (head < shorter && one[head] === other[head]) head++;
  while (head + tail < shorter && one.at(-1 - tail) === other.at(-1 - tail)) tail++;
  for (const [row, words] of [
    [removed, one],
    [added, other],
  ]) {
    const part = (from, to) => words.slice(from, to).join("");
    row.text = [part(0, head), h("mark", part(head, words.length - tail)), part(words.length - tail)];
  }
}

function batch(rows) {
  const rest = rows.slice(LINES_AT_ONCE);
  const more = button(`Show more of the ${count(rest.length)} lines left`, () => {
    const next = batch(rest).filter(Boolean);
    more.replaceWith(...next);
    Object.assign(next[0], { tabIndex: -1 }).focus();
  });
  const line = ({ kind, number, sign, text }) =>
    h(`div.${kind}`, h("span.gutter", number && `${number} ${sign}`), h("span", text));
  return [...rows.slice(0, LINES_AT_ONCE).map(line), rest.length && more];
}

export function visible(text) {
  const named = (character) => `<U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}>`;
  return text.replace(INVISIBLE, named);
}
