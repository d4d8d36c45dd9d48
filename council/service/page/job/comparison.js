// Patches side by side, lined up by path under a list of their files.
import { button, choices, fold, h, loaded, select } from "../dom.js";
import { plural, visible } from "../format.js";
import { counts, diffOf, isMinor, lines, remarks } from "./diff.js";

const LINES_AT_FIRST = 30;
const nameOf = (file) => file.old_path ?? file.path;
const versionOf = (leg) => `${leg.status} ${JSON.stringify(leg.files)} ${leg.answer}`;

/** `legs` are the columns. Their heads and feet are the caller's. */
export function comparison(state, legs) {
  const reference = legs.find((leg) => leg.id === choices.get("against"));
  const patches = legs.map((leg) => {
    const against = leg === reference ? undefined : reference;
    return diffOf(
      state,
      { leg: leg.id, against: against?.id },
      versionOf(leg) + (against ? versionOf(against) : ""),
    );
  });
  const waiting = patches.find((patch) => !patch.value);
  if (waiting) return loaded(waiting);

  const columns = patches.map(({ value }) => new Map(value.map((file) => [nameOf(file), file])));
  const rows = [...new Set(columns.flatMap((column) => [...column.keys()]))]
    .map((name) => ({ name, files: columns.map((column) => column.get(name)) }))
    .map((row) => ({ ...row, isFolded: row.files.every((file) => !file || isMinor(file)) }))
    .sort((a, b) => a.isFolded - b.isFolded || a.name.localeCompare(b.name));
  const absent = (place) =>
    reference && legs[place] !== reference ? `As in ${reference.id}` : "Not changed";
  return [
    fileList(state, rows, patches, legs, reference),
    rows.map((row) => fileRow(state, row, legs, absent)),
  ];
}

function fileList({ choose }, rows, patches, legs, reference) {
  function goTo(name) {
    choose(`file/${name}`, true);
    const summary = document.querySelector(`[data-key="${CSS.escape(`file/${name}`)}"] > summary`);
    summary.scrollIntoView({ block: "center" });
    summary.focus();
  }
  const entry = ({ name }, file) =>
    h(
      "li",
      button(visible(name), () => goTo(name)),
      file ? counts([file]) : "–",
    );
  const column = ({ value: files }, place) =>
    h(
      "div",
      h(
        "p.padded",
        plural(files.length, "file"),
        counts(files),
        reference && legs[place] !== reference && ` from ${reference.id}`,
      ),
      h(
        "ul.files",
        rows.map((row) => entry(row, row.files[place])),
      ),
    );
  return h("div.columns.card", { "data-key": "files" }, patches.map(column));
}

function fileRow(state, { name, files, isFolded }, legs, absent) {
  const key = `file/${name}`;
  const texts = files.map((file) => JSON.stringify(file));
  function cell(file, place) {
    const twin = texts.indexOf(texts[place]);
    const label = { "aria-label": `${name} in ${legs[place].id}`, role: "group" };
    if (!file || twin < place)
      return h("p.padded.quiet", label, file ? `The same as in ${legs[twin].id}` : absent(place));
    const body = () => lines(state, key, file, LINES_AT_FIRST);
    const about = [remarks(file), counts([file])];
    const isFoldedAlone = isMinor(file) && !isFolded;
    return h(
      "div",
      label,
      isFoldedAlone ? fold(`${key}/${legs[place].id}`, about, body) : [h("p.about", about), body()],
    );
  }
  const title = [h("code", visible(name)), " ", isFolded && remarks(files.find(Boolean))];
  return h(
    "div.file.card",
    fold(key, title, () => h("div.columns", files.map(cell)), { open: !isFolded }),
  );
}

export function referenceChooser({ choose }, legs) {
  const options = [["", "Each patch"], ...legs.map((leg) => [leg.id, `Differences from ${leg.id}`])];
  const onchange = ({ target }) => choose("against", target.value);
  return h("label", "Show ", select({ onchange }, options, choices.get("against")));
}
