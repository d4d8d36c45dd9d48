// Building blocks. A string given as a child always becomes a text node, never markup.

const present = (children) => children.flat(Infinity).filter(Boolean);

function build(element, classes, [first, ...rest]) {
  const hasAttributes = first?.constructor === Object;
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(hasAttributes ? first : {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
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

/** Draws `node` again if `inputs` changed. Elements with a data-key keep their focus, scroll and folding. */
export function redraw(node, inputs, draw) {
  clearTimeout(node.retry);
  if (node.matches(":active")) {
    // Replacing a button between its press and its release would swallow the click.
    node.retry = setTimeout(redraw, 100, node, inputs, draw);
    return;
  }
  const signature = JSON.stringify(inputs);
  if (node.signature === signature) return;
  node.signature = signature;
  const focused = document.activeElement;
  const before = new Map(
    [...node.querySelectorAll("[data-key]")].map((each) => [
      each.dataset.key,
      { open: each.open, top: each.scrollTop, left: each.scrollLeft, focused: each === focused },
    ]),
  );
  fill(node, draw());
  restore(node, before);
}

function restore(parent, before) {
  for (const element of parent.children) {
    const was = before.get(element.dataset.key);
    if (was?.open !== undefined) element.unfold(was.open);
    if (was?.top || was?.left) element.scrollTo(was.left, was.top);
    if (was?.focused) element.focus({ preventScroll: true });
    restore(element, before);
  }
}

/** A disclosure whose body is built when it is first opened. */
export function fold(key, title, body, open = false) {
  const details = h("details", { "data-key": key }, h("summary", { "data-key": `${key}/title` }, title));
  details.unfold = (wanted) => {
    if (wanted && details.children.length === 1) details.append(h("div", body()));
    details.open = wanted;
  };
  details.addEventListener("toggle", () => details.unfold(details.open));
  details.unfold(open);
  return details;
}

/** A heading that ends in "#" marks a column of numbers. */
export function table(headings, rows) {
  const cell = (tag, column, content) => h(headings[column].endsWith("#") ? `${tag}.number` : tag, content);
  const head = h(
    "tr",
    headings.map((heading, column) => cell("th", column, heading.replace(/#$/, ""))),
  );
  const body = rows.map((row) =>
    h(
      "tr",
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
  wary: ["waiting", "undecided", "blocked", "unapproved", "altered", "partial", "own-checks", "revise"],
};
const toneOf = (word) => Object.keys(TONES).find((tone) => TONES[tone].includes(word)) ?? "plain";

export const badge = (word, tone = toneOf(word)) => h(`span.badge.${tone}`, word);
export const link = (href, ...text) => h("a", { href, "data-key": href }, text);
export const button = (text, onclick, key = text) =>
  h("button", { type: "button", onclick, "data-key": key }, text);
export const empty = (...text) => h("p.empty", text);
export const loading = () => h("p.empty.loading", "Loading…");
export const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;

/** With no message, it clears the last one. */
export function complain(message = "") {
  document.getElementById("trouble").textContent = message;
}
