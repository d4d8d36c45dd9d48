// Makes the elements on screen equal to freshly built ones, touching only what differs.

const HANDLERS = ["onclick", "onchange", "ontoggle"];

/** Nodes of one identity stand for each other, in order. */
const identity = (node) => `${node.nodeName} ${node.classList?.[0]} ${node.dataset?.key}`;

export function patchChildren(parent, wanted) {
  const toCome = new Map();
  const count = (node, change) => toCome.set(identity(node), (toCome.get(identity(node)) ?? 0) + change);
  for (const node of wanted) count(node, 1);

  let old = parent.firstChild;
  const dropOld = () => {
    const dropped = old;
    old = old.nextSibling;
    dropped.remove();
  };
  for (const node of wanted) {
    while (old && !toCome.get(identity(old))) dropOld();
    if (old && identity(old) === identity(node)) {
      patch(old, node);
      old = old.nextSibling;
    } else {
      parent.insertBefore(node, old);
    }
    count(node, -1);
  }
  while (old) dropOld();
}

function patch(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  patchChildren(old, [...fresh.childNodes]);
}
