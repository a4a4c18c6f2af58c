// Adding a relation: two tables, a source, and the column that names each table's items.

import { makeSourceRoute } from "./diagram.js";
import { formatCount, h, renderSelect } from "./dom.js";
import { renderProblem } from "./notices.js";
import { selectOrigin, selectReaderKeys } from "./origins.js";
import { getValue, listEntries, listUnapprovedServers, notify, readQuery, setValues, state } from "./store.js";

const SAME_NAMES = JSON.stringify({ same: "true" });
let choices = {};

function setChoice(key, value) {
  choices[key] = value;
  if (["origin", "sheet", "from", "to"].includes(key)) delete choices.fromColumn, delete choices.toColumn;
  if (key === "origin") delete choices.sheet;
  notify();
}

function renderChoice(key, label, options, value, ...details) {
  const id = `relation-${key}`;
  return h("div.field", { id: `${id}-row` }, h("label", { for: id }, label), renderSelect({ id }, options, value, (choice) => setChoice(key, choice)), details);
}

/** Return [JSON of an origin, label] for the spec's sources and the directory's other files. */
function listOrigins() {
  const sources = ["relations", "tables"].flatMap((section) => listEntries(getValue([section])));
  const used = sources.map(([, source]) => selectOrigin(source ?? {})).filter((origin) => origin.file || origin.database);
  const isUsedWhole = (file) => used.some((origin) => origin.database === file || (origin.file === file && !origin.sheet));
  const others = state.workspace.files.filter(([file]) => !isUsedWhole(file)).map(([file]) => ({ file }));
  const getLabel = ({ file, database, sheet, table }) => `${file ?? database}${sheet ?? table ? ` (${sheet ?? table})` : ""}`;
  const options = new Map([...others, ...used].map((origin) => [JSON.stringify(origin), getLabel(origin)]));
  return [...options, [SAME_NAMES, "No file: both tables describe the same things"]];
}

function readEndpoint(key, table, source, excludedHeading) {
  const hasData = ["file", "database", "rows"].some((name) => getValue(["tables", table, name]));
  const query = readQuery(`match ${key}`, [getValue(["tables", table]), state.dataStamp], "count_matches", { source: { layout: "pairs", ...source }, table });
  const columns = (!query.isLoading && query.value?.columns) || [];
  const getScore = (column) => (column.heading === excludedHeading ? -1 : column.match_count / (column.name_count + 1));
  const best = columns.toSorted((left, right) => getScore(right) - getScore(left))[0];
  const match = columns.find((column) => column.heading === choices[`${key}Column`]) ?? best;
  return { key, table, hasData, query, columns, match };
}

const formatMatch = (column) => `${formatCount(column.match_count)} of ${formatCount(column.name_count)} names match`;

function renderSharedNames(from, to) {
  const table = getValue(["tables", from]) ?? {};
  if (!table.file && !table.database) return null;
  const { columns } = readEndpoint("same", to, { layout: "cross", ...selectReaderKeys(table) });
  const heading = table.id ?? table.pair?.[0] ?? columns[0]?.heading;
  const match = columns.find((column) => column.heading === heading);
  return match && h("p.help", `${formatMatch(match)} between ${from} and ${to}.`);
}

function renderEndpoint({ key, table, hasData, query, columns, match }) {
  if (!match) return query.isLoading ? h("p.help", "Counting names…") : query.problems.slice(0, 3).map(renderProblem);
  const options = columns.map((column) => [column.heading, hasData ? `${column.heading} (${formatMatch(column)})` : column.heading]);
  const examples = match.unmatched.map((name) => `'${name}'`).join(", ");
  const status = !hasData
    ? h("p.help", `${table} takes its names from this column.`)
    : examples
      ? h("p.warning", `${formatMatch(match)} the ${match.side}s of ${table}. Rows with other names, such as ${examples}, will be left out.`)
      : h("p.help", `${formatMatch(match)} the ${match.side}s of ${table}.`);
  return renderChoice(`${key}Column`, `Column that names items of ${table}`, options, match.heading, status);
}

export function renderRelationForm() {
  const tables = listEntries(getValue(["tables"])).map(([name]) => [name, name]);
  const origins = listOrigins();
  if (!tables.length || listUnapprovedServers().length) return [h("h2", "Add a relation"), h("p", "A relation needs tables that have been read.")];
  const from = choices.from ?? tables[0][0];
  const to = choices.to ?? (tables[1] ?? tables[0])[0];
  const originKey = choices.origin ?? origins[0][0];
  const source = JSON.parse(originKey);
  const sheetQuery = source.file && !source.sheet ? readQuery("sheets", null, "list_sheets", { files: [source.file] }) : {};
  const sheets = (!sheetQuery.isLoading && sheetQuery.value?.sheets) || [];
  if (sheets.length) source.sheet = choices.sheet ?? sheets[0];
  const endpoints = [];
  if (!sheetQuery.isLoading && !source.same) {
    endpoints.push(readEndpoint("from", from, source));
    endpoints.push(readEndpoint("to", to, source, endpoints[0].match?.heading));
  }
  const name = choices.name ?? `${from} to ${to}`;
  const isNameTaken = getValue(["relations", name]) !== undefined;
  const isReady = name && !isNameTaken && !sheetQuery.isLoading && endpoints.every(({ match }) => match);
  const nameInput = h("input", { id: "relation-name", value: name, oninput: (event) => setChoice("name", event.target.value) });
  return [
    h("h2", "Add a relation"),
    h("p", "A relation is a list of pairs, such as who bought what. Each row names one item of each table."),
    h(
      "div.fields",
      renderChoice("from", "From table", tables, from),
      renderChoice("to", "To table", tables, to),
      renderChoice("origin", "File that lists the pairs", origins, originKey),
      sheets.length > 0 && renderChoice("sheet", "Sheet", sheets.map((sheet) => [sheet, sheet]), source.sheet),
      h("div.field", h("label", { for: "relation-name" }, "Name of the relation"), nameInput, isNameTaken && h("p.error", "Another relation has that name.")),
    ),
    h("div.fields", source.same ? renderSharedNames(from, to) : endpoints.map(renderEndpoint)),
    h("p", h("button.primary", { disabled: !isReady, onclick: () => addRelation(name, { from, to, ...describeSource(source, endpoints) }) }, "Add relation")),
  ];
}

function describeSource(source, endpoints) {
  if (source.same) return { type: "object-object", ...source };
  const relation = {
    type: endpoints.map(({ hasData, match }) => (hasData ? match.side : "attribute")).join("-"),
    ...source,
    layout: "pairs",
    pair: endpoints.map(({ match }) => match.heading),
  };
  if (endpoints.some(({ hasData, match }) => hasData && match.unmatched.length)) relation.unknown = "skip";
  return relation;
}

function addRelation(name, relation) {
  setValues(
    () => [[["relations", name], relation], ...(getValue(["link"]) ? [] : [[["link"], { approach: "significant" }]])],
    () => {
      choices = {};
      location.hash = makeSourceRoute("relations", name);
    },
  );
}
