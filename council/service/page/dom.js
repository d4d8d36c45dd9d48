// Building blocks. A string given as a child always becomes a text node, never markup.
import { patchChildren } from "./patching.js";

const asNode = (child) => (child instanceof Node ? child : new Text(child));
const present = (children) => children.flat(Infinity).filter(Boolean);

function build(element, classes, [first, ...rest]) {
  const hasAttributes = first?.constructor === Object;
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(hasAttributes ? first : {})) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  for (const child of present(hasAttributes ? rest : [first, ...rest])) element.append(child);
  return element;
}

/** h("a.quiet", { href }, ...children). Falsy children are left out, so give numbers as strings. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, content);
}

export function svg(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, content);
}

export const fill = (node, ...children) => node.replaceChildren(...present(children));

/** Brings `node` up to date in place, so that focus, scrolling and selected text survive. */
export const redraw = (node, ...children) => patchChildren(node, present(children).map(asNode));

/** What the reader has opened, chosen or expanded in this view, by key. Drawing starts from it. */
export const choices = new Map();

/** A disclosure. Its body is built when it is first opened, unless the browser's search is to find it. */
export function fold(key, title, body, { open = false, searchable = false } = {}) {
  const isOpen = choices.get(key) ?? open;
  function ontoggle({ currentTarget: details }) {
    if (details.open !== isOpen) choices.set(key, details.open); // It also fires for one that starts open.
    if (details.open && details.children.length === 1) details.append(h("div", body()));
  }
  return h(
    "details",
    { "data-key": key, open: isOpen && "", ontoggle },
    // The toggle event may come after the next redraw, so a click is noted at once.
    h(
      "summary",
      { onclick: ({ currentTarget }) => void choices.set(key, !currentTarget.parentNode.open) },
      title,
    ),
    (isOpen || searchable) && h("div", body()),
  );
}

/** A heading that ends in "#" marks a column of numbers. Rows that come and go need `keys`. */
export function table(headings, rows, keys = []) {
  const cell = (tag, column, content) => h(headings[column].endsWith("#") ? `${tag}.number` : tag, content);
  const head = h(
    "tr",
    headings.map((heading, column) => cell("th", column, heading.replace(/#$/, ""))),
  );
  const body = rows.map((row, index) =>
    h(
      "tr",
      { "data-key": keys[index] },
      row.map((content, column) => cell("td", column, content)),
    ),
  );
  return h(
    "div.card.scrolls",
    { "data-key": headings.join() },
    h("table", h("thead", head), h("tbody", body)),
  );
}

const TONES = {
  good: ["done", "passed", "approved", "pass", "clean", "approve"],
  bad: ["failed", "broken", "rejected", "fail", "weakened", "reject"],
  busy: ["running"],
  wary: ["needs approval", "stalled", "undecided", "blocked", "altered", "partial", "own-checks", "revise"],
};
const toneOf = (word) => Object.keys(TONES).find((tone) => TONES[tone].includes(word)) ?? "plain";

export const badge = (word, tone = toneOf(word)) => h(`span.badge.${tone}`, word);
export const link = (href, ...text) => h("a", { href, "data-key": href }, text);
export const tab = (href, isOpen, ...text) =>
  h("a", { href, "data-key": href, "aria-current": isOpen && "page" }, text);

/** The second click of a double click does nothing, since another button may have taken this one's place. */
export function button(text, act, { key = text, primary = false, disabled = false } = {}) {
  function onclick(event) {
    if (event.detail < 2) act(event);
  }
  const attributes = { type: "button", onclick, "data-key": key, disabled: disabled && "" };
  return h(primary ? "button.primary" : "button", attributes, text);
}

/** `options` are pairs of a value and its label. */
export function select(attributes, options, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen && "" }, label);
  return h("select", attributes, options.map(option));
}

export const empty = (...text) => h("p.empty", text);
export const loading = () => h("p.empty.loading", "Loading…");
/** A loader's entry: drawn once it has a value. */
export const loaded = ({ value, error }, draw) =>
  value ? draw(value) : error ? h("p.note.bad", error) : loading();
export const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;

/** With no message, it clears the last one. */
export function complain(message = "") {
  document.getElementById("trouble").textContent = message;
}
