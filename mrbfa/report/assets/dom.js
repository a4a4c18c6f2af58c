// Element construction and text helpers. Strings become text nodes, so data is never parsed as HTML.

/** Return a new element. Function `attributes` are listeners, and falsy `children` are skipped. */
function createElement(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const createLink = (href, ...children) => createElement("a", { href }, children);
const createNote = (text) => createElement("p", { class: "muted" }, text);
const createHeading = (...children) => createElement("h3", {}, children);
const createButton = (text, label, click) =>
  createElement("button", { type: "button", "aria-label": label, click }, text);

/** Return the parts of `text`, with each part between backticks as a code element. */
const formatCode = (text) =>
  text.split("`").map((part, index) => (index % 2 ? createElement("code", {}, part) : part));

const NUMBER_FORMAT = new Intl.NumberFormat("en-US");
const formatNumber = (value) => NUMBER_FORMAT.format(value);
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Return `text` in the form that search and filters compare: lower case, without accents. */
const normalizeText = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const splitQuery = (query) => normalizeText(query).split(/\s+/).filter(Boolean);
const containsAll = (text, words) => words.every((word) => text.includes(word));
