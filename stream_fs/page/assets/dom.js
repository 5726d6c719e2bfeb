// Builds elements, and changes the page no more than it must. Users' text only ever becomes text nodes.
"use strict";

// `selector` is like "p#id.one.two". A plain object among the parts gives attributes; false and null give nothing.
function element(selector, ...parts) {
  const [head, ...classes] = selector.split(".");
  const [tag, id] = head.split("#");
  const node = document.createElement(tag);
  if (id) node.id = id;
  if (classes.length) node.className = classes.join(" ");
  const isGiven = (value) => value !== false && value !== null && value !== undefined;
  for (const part of parts.flat(Infinity).filter(isGiven)) {
    if (part instanceof Node || typeof part !== "object") node.append(part);
    else for (const [name, value] of Object.entries(part)) if (isGiven(value)) node.setAttribute(name, value);
  }
  return node;
}

// Makes `node` like `wanted`, and keeps the nodes that it can, for they hold the focus and the selection.
function patch(node, wanted) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return;
  }
  if (wanted.classList.contains("chart")) return;  // Plotly owns it.
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const [old, fresh] = [keyed(node), keyed(wanted)];
  for (const [key, child] of old) if (!fresh.has(key)) child.remove();
  let next = node.firstChild;
  for (const [key, child] of fresh) {
    const kept = old.get(key);
    if (kept) patch(kept, child);
    // A node that moves loses its focus and selection, so one that is in use stays, and the others move.
    if (kept && (kept === next || isInUse(kept))) next = kept.nextSibling;
    else node.insertBefore(kept ?? child, next);
  }
}

function keyed(parent) {
  const seen = new Map();
  return new Map([...parent.childNodes].map((child) => {
    const kind = `${child.nodeName} ${child.id || (child.dataset?.key ?? child.className)}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return [`${seen.get(kind)} ${kind}`, child];
  }));
}

const isInUse = (node) => node.contains(document.activeElement) || node.contains(getSelection().anchorNode);
