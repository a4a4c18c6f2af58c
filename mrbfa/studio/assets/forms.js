// Form fields generated from the spec's JSON Schema. The server validates all values.

import { h, renderMessage, renderSelect } from "./dom.js";
import { findGuesses, findProblems, renderNotices, renderProblem } from "./notices.js";
import { findValues, getValue, isMapping, isSamePath, listEntries, setValues, startsWith, state, toList } from "./store.js";

const EMPTY_ITEM = '""'; // stands for a blank cell in a list

export const getModel = (name) => state.schema.$defs[name];

function listAlternatives(schema) {
  if (schema.$ref) return listAlternatives(getModel(schema.$ref.split("/").at(-1)));
  return schema.anyOf ? schema.anyOf.flatMap(listAlternatives) : schema.type === "null" ? [] : [schema];
}

/** Return the kind of widget for `schema`, and the alternative of it that the widget edits. */
function classifySchema(schema, value) {
  const alternatives = listAlternatives(schema);
  const tests = {
    model: (item) => item.properties,
    map: (item) => item.type === "object",
    text: (item) => item.type === "integer" && !Array.isArray(value),
    list: (item) => item.type === "array",
    choice: (item) => item.enum,
    flag: (item) => item.type === "boolean",
  };
  for (const [kind, test] of Object.entries(tests)) {
    const match = alternatives.find(test);
    if (match) return [kind, match];
  }
  return ["text", schema];
}

export const listChoices = (schema) => classifySchema(schema)[1].enum ?? [];

/** A slot reads one value of the spec, and turns a new value into the changes to send. */
export function makeSlot(path) {
  return { path, read: () => getValue(path), makeChanges: (value) => [[path, value]] };
}

function makeChildSlot(parent, key, model) {
  const path = [...parent.path, key];
  const readParent = () => {
    const value = parent.read();
    if (typeof key === "number") return toList(value);
    return isMapping(value) ? value : value != null && model?.shortFormKey ? { [model.shortFormKey]: value } : {};
  };
  const makeChanges = (value) => {
    const stored = parent.read();
    const remainingCount = Object.keys(readParent()).filter((name) => name !== String(key)).length;
    const isSource = parent.path.length === 2 && ["tables", "relations"].includes(parent.path[0]);
    if (value === null && !remainingCount && parent.path.length && !isSource) return parent.makeChanges(null);
    if (typeof stored === "object" && Array.isArray(stored) === (typeof key === "number")) return [[path, value]];
    if (typeof key === "number") return parent.makeChanges(readParent().toSpliced(key, 1, value));
    if (key === model?.shortFormKey) return parent.makeChanges(value);
    return value === null ? [] : parent.makeChanges({ ...readParent(), [key]: value });
  };
  return { path, read: () => (Object.hasOwn(readParent(), key) ? readParent()[key] ?? undefined : undefined), makeChanges };
}

const writeSlot = (slot, value) => setValues(() => slot.makeChanges(value));
export const makeId = (path) => `field-${path.map(encodeURIComponent).join("/")}`;
const formatLabel = (key) => String(key).replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());
const formatText = (value) => (typeof value === "object" ? JSON.stringify(value) : value ?? "");

/** Return the keys of `model` that have an effect under the current choices, or that are set. */
export function listActiveKeys(model, slot) {
  const read = (key) => makeChildSlot(slot, key, model).read();
  const selectors = Object.entries(model.properties).filter(([, field]) => field.keysByChoice);
  const isUsed = (key) =>
    selectors.every(([selector, { keysByChoice, default: fallback }]) => {
      const readers = Object.keys(keysByChoice).filter((choice) => keysByChoice[choice].includes(key));
      return !readers.length || readers.includes(String(read(selector) ?? fallback).toLowerCase());
    });
  const isRelevant = ({ prerequisite }) => !prerequisite || findValues([prerequisite]).length > 0;
  return Object.keys(model.properties).filter((key) => read(key) !== undefined || (isUsed(key) && isRelevant(model.properties[key])));
}

/** Return a field for each of `keys` of the `model` in `slot`. */
export function renderFields(model, slot, keys = listActiveKeys(model, slot)) {
  return keys.map((key) => renderField(model.properties[key], makeChildSlot(slot, key, model), formatLabel(key)));
}

function renderField(schema, slot, fallbackLabel) {
  const [kind, shape] = classifySchema(schema, slot.read());
  const id = makeId(slot.path);
  const label = schema.question ?? fallbackLabel;
  const help = schema.description && h("p.help", { id: `${id}-help` }, renderMessage(schema.description));
  const isBelow = (path) => startsWith(path, slot.path);
  const hasError = findProblems(isBelow).length > 0;
  if (kind === "model" || kind === "map" || (kind === "list" && classifySchema(shape.items)[0].match(/model|list/))) {
    const render = { model: renderFields, map: renderMap, list: renderItems }[kind];
    const isOwn = (path) => isSamePath(path, slot.path);
    const isOpen = hasError || findGuesses(isOwn).length > 0 || (kind === "list" && Boolean(schema.question));
    const summary = h("summary", label, slot.read() !== undefined && h("span.tag", "set"));
    return h("details.group", { id, open: isOpen }, summary, help, renderNotices(isOwn), h("div.fields", render(shape, slot)));
  }
  const attributes = { id, "aria-describedby": help && `${id}-help`, "aria-invalid": hasError && "true" };
  const keyName = schema.question && h("code.key", slot.path.at(-1));
  const notices = renderNotices(isBelow);
  if (kind === "choice" && schema.question && schema.keysByChoice && slot.path.at(-1) !== "layout") {
    return h("fieldset.choices", { id }, h("legend", label, keyName), renderRadios(schema, shape, slot), notices, help);
  }
  const widget = WIDGETS[kind](attributes, schema, shape, slot);
  return h("div.field", { id: `${id}-row` }, h("label", { for: id }, label, keyName), widget, notices, help);
}

function renderRadios(schema, shape, slot) {
  const current = String(slot.read() ?? schema.default).toLowerCase();
  return shape.enum.map((choice) => {
    const attributes = { type: "radio", name: makeId(slot.path), checked: choice === current };
    const input = h("input", { ...attributes, onchange: () => writeSlot(slot, choice) });
    return h("label.choice", input, schema.answers[choice], h("code.key", choice));
  });
}

const WIDGETS = {
  text: (attributes, schema, shape, slot) =>
    h("input", {
      ...attributes,
      placeholder: formatText(schema.default ?? undefined),
      autocomplete: "off",
      value: formatText(slot.read()),
      onchange: (event) => writeSlot(slot, event.target.value || null),
    }),
  choice(attributes, schema, shape, slot) {
    const getLabel = (choice) => schema.answers?.[choice] ?? choice;
    const unset = ["", schema.default ? `Default: ${getLabel(schema.default)}` : "Not set"];
    const options = [unset, ...shape.enum.map((choice) => [choice, getLabel(choice)])];
    return renderSelect(attributes, options, formatText(slot.read()), (choice) => writeSlot(slot, choice || null));
  },
  flag(attributes, schema, shape, slot) {
    const options = [["", `Default: ${schema.default ? "yes" : "no"}`], ["true", "yes"], ["false", "no"]];
    return renderSelect(attributes, options, formatText(slot.read()), (choice) => writeSlot(slot, choice || null));
  },
  list(attributes, schema, shape, slot) {
    const items = toList(slot.read()).map((item) => formatText(item) || EMPTY_ITEM);
    const onchange = (event) => {
      const lines = event.target.value.split("\n").filter((line) => line.trim());
      writeSlot(slot, lines.length ? lines.map((line) => (line === EMPTY_ITEM ? "" : line)) : null);
    };
    const placeholder = `One per line${schema.default?.length ? `. Default: ${schema.default.join(", ")}` : ""}`;
    const rows = Math.min(Math.max(items.length + 1, 2), 10);
    return h("textarea", { ...attributes, rows, placeholder, value: items.join("\n"), onchange });
  },
};

const makeEmptyValue = (schema) => ({ model: {}, map: {}, list: [] })[classifySchema(schema)[0]] ?? "";

function renderEntry(schema, slot, label) {
  const remove = h("button.link", { "aria-label": `Remove ${label}`, onclick: () => writeSlot(slot, null) }, "Remove");
  return h("div.entry", { id: `${makeId(slot.path)}-entry` }, renderField(schema, slot, label), remove);
}

function renderMap(shape, slot) {
  const schema = shape.additionalProperties;
  const addEntry = (event) => {
    event.preventDefault();
    const key = event.target.elements[0].value.trim();
    const child = makeChildSlot(slot, key);
    if (key && child.read() === undefined) writeSlot(child, makeEmptyValue(schema));
    event.target.reset();
  };
  const input = h("input", { "aria-label": `New entry of ${slot.path.at(-1)}`, placeholder: "Name of a new entry" });
  return [
    listEntries(slot.read()).map(([key]) => renderEntry(schema, makeChildSlot(slot, key), key)),
    h("form.inline", { onsubmit: addEntry }, input, h("button", "Add")),
  ];
}

function renderItems(shape, slot) {
  const items = toList(slot.read());
  const addItem = () => writeSlot(makeChildSlot(slot, items.length), makeEmptyValue(shape.items));
  return [
    items.map((_, index) => renderEntry(shape.items, makeChildSlot(slot, index), `Entry ${index + 1}`)),
    h("p.inline", h("button", { onclick: addItem }, "Add an entry")),
  ];
}

/** Return the fields of the section at `path`, a `modelName`, with the notices about it as a whole. */
export function renderSection(modelName, path) {
  const isOwn = (other) => isSamePath(other, path);
  const model = getModel(modelName);
  const isUnknown = (other) => startsWith(other, path) && other.length > path.length && !model.properties[other[path.length]];
  return [renderNotices(isOwn), findProblems(isUnknown).map(renderProblem), h("div.fields", renderFields(model, makeSlot(path)))];
}
