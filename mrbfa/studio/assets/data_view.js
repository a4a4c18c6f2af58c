// The Data view: the diagram, then an overview or the editor of one table or relation.

import { renderColumns, renderFirstRows } from "./columns.js";
import { makeSourceRoute, renderDiagram } from "./diagram.js";
import { h, renderMessage } from "./dom.js";
import { selectReaderKeys } from "./origins.js";
import { getModel, listActiveKeys, makeSlot, renderFields, renderSection } from "./forms.js";
import { findGuesses, findProblems, renderGuess, renderProblem } from "./notices.js";
import { renderRelationForm } from "./relation_form.js";
import { removeSource, renameSource } from "./source_edits.js";
import {
  approveServers, confirmGuesses, getValue, isMapping, listEntries, listUnapprovedServers, readCheck, readQuery,
  setValue, startsWith, state,
} from "./store.js";

const MODEL_NAMES = { tables: "TableSpec", relations: "RelationSpec" };
const OWN_SETTINGS = { tables: ["factorize", "FactorizeSpec", "Groups"], relations: ["link", "LinkSpec", "Links"] };
const ALWAYS_VISIBLE_KEYS = ["from", "to", "label", "layout", "missing", "unknown"];

export function renderDataView([section, name]) {
  const isSource = Object.hasOwn(MODEL_NAMES, section ?? "") && listEntries(getValue([section])).some(([key]) => key === name);
  const content = section === "new-relation" ? renderRelationForm() : isSource ? renderSource(section, name) : renderOverview();
  return [
    h("h1.hidden", "Data"),
    renderDiagram([section, name]),
    h(
      "p.actions",
      section && h("a", { href: "#/data" }, "Overview"),
      h("a", { href: "#/files" }, "Add files"),
      h("a", { href: "#/data/new-relation" }, "Add a relation"),
      readCheck().isLoading && h("span.help", "Reading the data…"),
    ),
    renderServerPrompt(),
    h("section", { id: `view-${section}-${encodeURIComponent(name)}` }, content),
  ];
}

function renderServerPrompt() {
  const addresses = [...new Set(listUnapprovedServers())].map((address) => h("p", h("code", address)));
  const button = h("button", { onclick: approveServers }, "Connect");
  return addresses.length > 0 && h("div.warning", h("p", "The data is read once you connect to:"), addresses, button);
}

const renderWarning = (text) => h("p.warning", renderMessage(text));

function renderOverview() {
  const sources = Object.keys(MODEL_NAMES).flatMap((section) => listEntries(getValue([section])).map(([name]) => [section, name]));
  const items = sources.map((path) => {
    const [section, name] = path;
    const isBelow = (other) => startsWith(other, path);
    const guessCount = findGuesses(isBelow).length;
    const summary = readCheck()[section]?.[name];
    const endpoints = section === "relations" && `, from ${getValue([...path, "from"])} to ${getValue([...path, "to"])}`;
    return h(
      "li",
      h("a", { href: makeSourceRoute(section, name) }, name),
      h("span.help", summary && ` ${summary.size}`, endpoints),
      guessCount > 0 && h("span.tag.attention", guessCount === 1 ? "1 guess" : `${guessCount} guesses`),
      findProblems(isBelow).slice(0, 3).map(renderProblem),
      summary?.warnings.map(renderWarning),
    );
  });
  const cautions = JSON.parse(sessionStorage.getItem(`cautions ${state.specName}`) ?? "[]");
  return [
    h("h2", "Check what was read"),
    h("p", "Open each table and relation, and correct any guess that is wrong. Then press Run."),
    findProblems((path) => !sources.some((source) => startsWith(path, source))).map(renderProblem),
    h("ul.sources", items),
    cautions.length > 0 && [h("h3", "Notes from the draft"), cautions.map(renderWarning)],
  ];
}

function renderSource(section, name) {
  const path = [section, name];
  const source = isMapping(getValue(path)) ? getValue(path) : {};
  const summary = readCheck()[section]?.[name];
  const guesses = findGuesses((other) => startsWith(other, path));
  const model = getModel(MODEL_NAMES[section]);
  const slot = makeSlot(path);
  const keys = listActiveKeys(model, slot).filter((key) => key !== OWN_SETTINGS[section][0]);
  const hasSource = source.file || source.database;
  const canRead = hasSource && !listUnapprovedServers().includes(source.database);
  const query = canRead ? readQuery(`preview ${path}`, state.dataStamp, "preview_source", { source: selectReaderKeys(source) }) : {};
  const preview = query.value;
  const problems = findProblems((other) => startsWith(other, path));
  const columns = preview && renderColumns(path, preview);
  const fieldKeys = keys.filter((key) => key !== "columns");
  const isProminent = (key) =>
    (ALWAYS_VISIBLE_KEYS.includes(key) && hasSource) || (typeof source[key] === "string");
  const otherKeys = fieldKeys.filter((key) => !isProminent(key));
  const isInOtherKeys = (other) => otherKeys.some((key) => startsWith(other, [...path, key]));
  return [
    h(
      "header.title",
      h("h2", h("span.kind", section === "tables" ? "Table" : "Relation"), name),
      h("span.help", summary?.size),
      guesses.length > 1 && h("button", { onclick: () => confirmGuesses(guesses.map((guess) => guess.path)) }, "Confirm all guesses"),
      h("button", { onclick: () => removeSource(section, name) }, "Remove"),
    ),
    (problems.length ? problems : query.problems ?? []).slice(0, 5).map(renderProblem),
    guesses.filter((guess) => guess.path.length === 2).map((guess) => renderGuess(guess)),
    summary?.warnings.map(renderWarning),
    summary && h("p.help", renderMessage(summary.notes.join(" "))),
    h("div.preview", preview && renderFirstRows(preview), columns),
    section === "tables" && summary && renderAttributes(summary),
    h("h3", "How it is read"),
    h("div.fields", renderNameField(section, name), renderFields(model, slot, fieldKeys.filter(isProminent))),
    h(
      "details.group",
      { open: findProblems(isInOtherKeys).length + findGuesses(isInOtherKeys).length > 0 },
      h("summary", "More options"),
      h("div.fields", renderFields(model, slot, otherKeys)),
    ),
    (hasSource || source.rows || section === "relations") && renderOwnSettings(section, name),
  ];
}

function renderNameField(section, name) {
  const input = h("input", { id: "source-name", value: name, onchange: (event) => renameSource(section, name, event.target.value.trim()) });
  return h("div.field", h("label", { for: "source-name" }, "Name"), input, h("p.help", "What the report calls it."));
}

function renderAttributes({ attributes, attributeCount }) {
  const more = attributeCount > attributes.length && h("li", `and ${attributeCount - attributes.length} more`);
  return [h("h3", "Resulting attributes"), h("ul.chips", attributes.map((name) => h("li", name)), more)];
}

function renderOwnSettings(section, name) {
  const [key, modelName, title] = OWN_SETTINGS[section];
  const path = [section, name, key];
  if (getValue(path) === undefined) {
    const button = h("button", { onclick: () => setValue(path, getValue([key]) ?? {}) }, `Set separately for ${name}`);
    return [h("h3", title), h("p", "The shared ", h("a", { href: "#/settings" }, "settings"), " apply. ", button)];
  }
  return [h("h3", title), renderSection(modelName, path), h("p", h("button", { onclick: () => setValue(path, null) }, "Use the shared settings"))];
}
