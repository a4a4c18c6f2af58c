// The Settings view: the keys at the top level of the spec.

import { makeSourceRoute } from "./diagram.js";
import { h } from "./dom.js";
import { makeSlot, renderFields, renderSection } from "./forms.js";
import { getValue, listEntries, state } from "./store.js";

const KEYS_SHOWN_ELSEWHERE = ["version", "tables", "relations", "factorize", "link"];

export function renderSettingsView() {
  const keys = Object.keys(state.schema.properties).filter((key) => !KEYS_SHOWN_ELSEWHERE.includes(key));
  return [
    h("h1.hidden", "Settings"),
    renderFindings(),
    renderSettings("Groups", "tables", "factorize", "FactorizeSpec"),
    renderSettings("Links", "relations", "link", "LinkSpec"),
    h("section", h("h2", "Report"), h("div.fields", renderFields(state.schema, makeSlot([]), keys))),
  ];
}

function renderFindings() {
  const { findings, revision, hasNewFindings } = state.run;
  if (!findings) return null;
  const isCurrent = revision === state.spec.revision && hasNewFindings;
  return h(
    "div.findings",
    { "aria-busy": String(!isCurrent), tabindex: 0, role: "region", "aria-label": "Findings" },
    h("span.kind", isCurrent ? "Findings" : "Findings of the previous run"),
    findings.length ? h("ol", findings.map((text) => h("li", text))) : h("p", "None. ", h("a", { href: "#/results" }, "See the report.")),
  );
}

/** Return the shared form for `key`, and the form of each source that has its own. */
function renderSettings(title, section, key, modelName) {
  const sources = listEntries(getValue([section])).filter(([, source]) => listEntries(source).length);
  const owners = sources.filter(([, source]) => source[key] != null).map(([name]) => name);
  const users = sources.map(([name]) => name).filter((name) => !owners.includes(name));
  if (!sources.length) return null;
  const renderLink = (name) => h("a", { href: makeSourceRoute(section, name) }, name);
  const joinLinks = (names) => names.flatMap((name, index) => [index > 0 && ", ", renderLink(name)]);
  return h(
    "section",
    { id: `settings-${key}` },
    h("h2", title),
    users.length > 0 && h("div", { id: `shared-${key}` }, h("h3", "For ", joinLinks(users)), renderSection(modelName, [key])),
    owners.map((name) =>
      h("div", { id: `own-${key}-${encodeURIComponent(name)}` }, h("h3", "For ", renderLink(name)), renderSection(modelName, [section, name, key])),
    ),
  );
}
