// Changing the page in place, so that focus, scrolling, selections and half-written notes survive.

const keyOf = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
const isLocal = (node) => isElement(node) && node.hasAttribute("data-local"); // added by a script

// Make `old` like `fresh`. The `held` elements stay, and are marked if `fresh` lacks them.
export function morph(old, fresh, held) {
  if (old.isEqualNode(fresh)) return;
  if (!isElement(old)) {
    old.data = fresh.data;
    return;
  }
  copyAttributes(old, fresh);
  const before = [...old.childNodes];
  const spare = before.filter((node) => !isLocal(node));
  const children = [...fresh.childNodes].map((node) => {
    const at = spare.findIndex((each) => keyOf(each) === keyOf(node));
    if (at < 0) return node;
    const [kept] = spare.splice(at, 1);
    morph(kept, node, held);
    return kept;
  });
  for (const node of [...spare, ...before.filter(isLocal)]) {
    if (isLocal(node) || holds(node, held)) {
      children.splice(children.indexOf(keptBefore(node, children)) + 1, 0, node);
      if (!isLocal(node)) markGone(node, held);
    } else {
      node.remove();
    }
  }
  arrange(old, children);
}

function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else if (name !== "open") old.removeAttribute(name);
  }
}

function holds(node, held) {
  return held.some((each) => node.contains(each));
}

// The nearest earlier element that is among `children`, or null.
function keptBefore(node, children) {
  let earlier = node.previousElementSibling;
  while (earlier && !children.includes(earlier)) earlier = earlier.previousElementSibling;
  return earlier;
}

function markGone(element, held) {
  element.classList.add("gone");
  element.querySelectorAll(".row, .item").forEach((row) => holds(row, held) || row.remove());
  element.querySelectorAll("button").forEach((button) => (button.disabled = true));
}

function arrange(parent, children) {
  children.forEach((node, at) => {
    // Moving an element would take its focus, so what is in its way goes instead.
    const stays = node.parentNode === parent && isElement(node);
    while (stays && parent.childNodes[at] !== node) parent.childNodes[at].remove();
    if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at] ?? null);
  });
}
