// Elements from plain values. Text always becomes a text node, and never markup.

const SVG_TAGS = new Set(["svg", "g", "path", "rect", "text", "title", "svg:a"]);
const LIVE_PROPERTIES = ["value", "checked", "open"];

/** Return an element. `tag` may carry classes ("p.note"), and `attributes` may be left out. */
export function h(tag, attributes, ...children) {
  if (attributes?.constructor !== Object) return h(tag, {}, attributes, ...children);
  const [name, ...classes] = tag.split(".");
  const element = SVG_TAGS.has(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name.replace("svg:", ""))
    : document.createElement(name);
  element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  element.properties = {};
  for (const [key, value] of Object.entries(attributes)) {
    if (LIVE_PROPERTIES.includes(key) || /^on/.test(key)) element[key] = element.properties[key] = value;
    else if (key === "class") value && element.classList.add(value);
    else if (value != null && value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  return element;
}

/** Make the children of `parent` equal to `nodes` in place, which keeps focus, scroll and typing. */
export function patchChildren(parent, nodes) {
  const getKey = (node) => `${node.nodeName} ${node.id ?? ""} ${node.classList?.[0] ?? ""}`;
  const unused = Map.groupBy(parent.childNodes, getKey);
  const pairs = nodes.map((node) => [unused.get(getKey(node))?.shift(), node]);
  for (const leftover of [...unused.values()].flat()) leftover.remove();
  let cursor = parent.firstChild;
  for (const [existing, node] of pairs) {
    if (existing) patchNode(existing, node);
    if (existing && existing === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(existing ?? node, cursor);
  }
}

function patchNode(existing, node) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (existing.data !== node.data) existing.data = node.data;
    return;
  }
  for (const { name } of [...existing.attributes]) {
    if (!node.hasAttribute(name) && name !== "open") existing.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (existing.getAttribute(name) !== value && name !== "open") existing.setAttribute(name, value);
  }
  const previous = existing.properties ?? {};
  const isTyping = existing === document.activeElement && existing.matches("input, textarea") &&
    existing.value !== previous.value && !existing.isCommitted && !("controlled" in existing.dataset);
  patchChildren(existing, [...node.childNodes]);
  for (const key of Object.keys(previous)) if (/^on/.test(key)) existing[key] = null;
  for (const [key, value] of Object.entries(node.properties)) {
    if (key === "open") existing.open ||= value && !previous.open;
    else if (existing[key] !== value && !(key === "value" && isTyping)) existing[key] = value;
  }
  existing.properties = node.properties;
}

// A text field holds uncommitted text from its first keystroke until its change event.
addEventListener("input", (event) => (event.target.isCommitted = false), true);
addEventListener("change", (event) => (event.target.isCommitted = true), true);

/** Return nodes for a message in which `backticks` mark code. */
export function renderMessage(text) {
  return (text ?? "").split(/`([^`]*)`/).map((part, index) => (index % 2 ? h("code", part) : part));
}

/** Return a select of [value, label] `options` that calls `onSelect` with the chosen value. */
export function renderSelect(attributes, options, value, onSelect) {
  const entries = options.some(([option]) => option === value) ? options : [...options, [value, value]];
  return h(
    "select",
    { ...attributes, value, onchange: (event) => onSelect(event.target.value) },
    entries.map(([option, label]) => h("option", { value: option }, label)),
  );
}

export const formatCount = (count) => count.toLocaleString("en");
