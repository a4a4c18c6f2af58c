// A source's first rows, and its columns with their distributions and roles.

import { formatCount, h, renderSelect } from "./dom.js";
import { getModel, listActiveKeys, listChoices, makeId, makeSlot, renderFields } from "./forms.js";
import { findProblems, renderNotices } from "./notices.js";
import { getValue, isMapping, isSamePath, listEntries, notify, setValues, startsWith, toList } from "./store.js";

const PAGE_SIZE = 40;
const MAX_BARS = 4;
const DEFAULT_BIN_COUNT = "3";
const visibleCounts = new Map();
const initiallyUsed = new Map(); // fixed per source, so that a row stays in place when its role changes

const foldName = (name) => String(name).normalize().trim().replace(/\s+/g, " ").toLowerCase();
const isSameName = (left, right) => left != null && foldName(left) === foldName(right);

/** Return the key of `columns` for the column `heading`, as the spec spells it. */
function findColumnKey(source, heading) {
  const keys = listEntries(source.columns).map(([key]) => key);
  return keys.find((key) => key === heading) ?? keys.find((key) => isSameName(key, heading)) ?? heading;
}

function getScale(source, heading) {
  const column = new Map(listEntries(source.columns)).get(findColumnKey(source, heading));
  return isMapping(column) ? column.scale : column;
}

const isIdColumn = (source, headings, heading) => isSameName(source.id ?? headings[0], heading);

const isIgnored = (source, heading) => toList(source.ignore).some((name) => isSameName(name, heading));

function makeIgnoreChange(source, heading, shouldIgnore) {
  const names = [...toList(source.ignore).filter((name) => !isSameName(name, heading)), ...(shouldIgnore ? [heading] : [])];
  return [["ignore"], names.length ? names : null];
}

function makeScaleChanges(source, column, scale) {
  const path = ["columns", findColumnKey(source, column.heading)];
  const missing = toList(source.missing);
  const values = column.values.map(([value]) => value).filter((value) => !missing.includes(value));
  const order = values.sort((left, right) => left - right || left.localeCompare(right, "en", { numeric: true }));
  const options = { bins: { count: DEFAULT_BIN_COUNT }, ordinal: { order } }[scale];
  if (!isMapping(source.columns?.[path[1]])) return [[path, options ? { scale, ...options } : scale]];
  return Object.entries({ scale, ...options }).map(([key, value]) => [[...path, key], value]);
}

// For each layout: the roles on offer, a column's current role, and the changes that assign one.
const LAYOUTS = {
  records: {
    listRoles() {
      const field = getModel("ColumnSpec").properties.scale;
      const scales = listChoices(field).map((scale) => [scale, field.answers[scale] ?? scale]);
      return [["id", "Id of each row"], ["display", "Name shown for each row"], ...scales, ["", "Not used"]];
    },
    getRole: (source, headings, heading) =>
      getScale(source, heading) ??
      (isIdColumn(source, headings, heading) ? "id" : isSameName(source.display, heading) ? "display" : ""),
    makeChanges(source, headings, column, role) {
      const { heading } = column;
      const isScale = !["", "id", "display"].includes(role);
      const changes = isScale ? makeScaleChanges(source, column, role) : [[["columns", findColumnKey(source, heading)], null]];
      if (role === "id" || role === "display") changes.push([[role], heading]);
      if (role !== "id" && isIdColumn(source, headings, heading)) changes.push([["id"], "row"]);
      if (role !== "display" && isSameName(source.display, heading)) changes.push([["display"], null]);
      return changes;
    },
  },
  cross: {
    listRoles: () => [["id", "Id of each row"], ["attribute", "Attribute"], ["", "Not used"]],
    getRole: (source, headings, heading) =>
      isIdColumn(source, headings, heading) ? "id" : isIgnored(source, heading) ? "" : "attribute",
    makeChanges(source, headings, { heading }, role) {
      const id = role === "id" ? heading : isIdColumn(source, headings, heading) && "row";
      return [makeIgnoreChange(source, heading, !role), ...(id ? [[["id"], id]] : [])];
    },
  },
  pairs: {
    listRoles: (source) => [
      ["0", source.from ? `Names in ${source.from}` : "Objects"],
      ["1", source.to ? `Names in ${source.to}` : "Attributes"],
      ["value", "Value of the pair"],
      ["ignore", "Not used, even if it says yes or no"],
      ["", "Not used"],
    ],
    getRole(source, headings, heading) {
      const index = toList(source.pair ?? headings.slice(0, 2)).findIndex((name) => isSameName(name, heading));
      return index >= 0 ? String(index) : isSameName(source.value, heading) ? "value" : isIgnored(source, heading) ? "ignore" : "";
    },
    makeChanges(source, headings, { heading }, role) {
      const changes = [makeIgnoreChange(source, heading, role === "ignore")];
      if (role === "value") return [...changes, [["value"], heading]];
      if (isSameName(source.value, heading)) changes.push([["value"], null]);
      const pair = [...toList(source.pair ?? headings.slice(0, 2))];
      if (!role || role === "ignore") return changes;
      if (isSameName(pair[1 - role], heading)) pair[1 - role] = pair[role];
      pair[role] = heading;
      return [...changes, [["pair"], pair]];
    },
  },
};

/** Return the table of the columns in `preview`, for the source at `path`. */
export function renderColumns(path, preview) {
  const layoutName = preview.layout;
  const layout = !preview.is_sparse && Object.hasOwn(LAYOUTS, layoutName) && LAYOUTS[layoutName];
  if (!layout) return null;
  const headings = preview.columns.map((column) => column.heading);
  const visibleCount = visibleCounts.get(makeId(path)) ?? PAGE_SIZE;
  const showMore = () => {
    visibleCounts.set(makeId(path), visibleCount + 5 * PAGE_SIZE);
    notify();
  };
  const readSource = () => ({ id: preview.id, ...getValue(path) });
  const source = readSource();
  const orderKey = JSON.stringify([path, layoutName, headings]);
  if (!initiallyUsed.has(orderKey)) initiallyUsed.set(orderKey, new Set(headings.filter((heading) => layout.getRole(source, headings, heading))));
  const isUsed = (column) => initiallyUsed.get(orderKey).has(column.heading);
  const rows = preview.columns.toSorted((left, right) => isUsed(right) - isUsed(left)).slice(0, visibleCount).map((column) => renderColumn(path, readSource, layout, headings, column));
  const header = h("tr", ["Column", "Values", "Use as"].map((title) => h("th", { scope: "col" }, title)));
  const counts = `${rows.length} of ${formatCount(preview.column_count)} columns. `;
  return [
    h("h3", "Columns"),
    h("table.columns", h("thead", header), h("tbody", renderAbsentColumns(path, headings), rows)),
    rows.length < preview.column_count &&
      h("p.help", counts, rows.length < headings.length && h("button", { onclick: showMore }, "Show more")),
  ];
}

/** Return a row for each entry of `columns` that has an error and matches none of `headings`. */
function renderAbsentColumns(path, headings) {
  const keys = listEntries(getValue([...path, "columns"])).map(([key]) => key);
  return keys.flatMap((key) => {
    const isBelow = (other) => startsWith(other, [...path, "columns", key]);
    if (!findProblems(isBelow).length || headings.some((heading) => isSameName(key, heading))) return [];
    const remove = h("button", { onclick: () => setValues(() => [[[...path, "columns", key], null]]) }, "Remove");
    return h("tr.absent", h("th", { scope: "row" }, key), h("td", renderNotices(isBelow)), h("td", remove));
  });
}

function renderColumn(path, readSource, layout, headings, column) {
  const source = readSource();
  const role = layout.getRole(source, headings, column.heading);
  const columnPath = [...path, "columns", findColumnKey(source, column.heading)];
  const assignRole = (newRole) =>
    setValues(() =>
      layout.makeChanges(readSource(), headings, column, newRole).map(([key, value]) => [[...path, ...key], value]),
    );
  const heading = column.heading || "(no heading)";
  const hasError = findProblems((other) => startsWith(other, columnPath)).length > 0;
  const attributes = { "aria-label": `Use ${heading} as`, "aria-invalid": hasError && "true" };
  const [model, slot] = [getModel("ColumnSpec"), makeSlot(columnPath)];
  const optionKeys = listActiveKeys(model, slot).filter((key) => key !== "scale");
  const isOwn = (other) => isSamePath(other, columnPath) || isSamePath(other, [...columnPath, "scale"]);
  const options = getValue(columnPath) !== undefined &&
    h("details.options", { open: hasError || role === "ordinal" }, h("summary", "Options"), renderFields(model, slot, optionKeys));
  return h(
    "tr.column",
    { class: !role && "unused" },
    h("th", { scope: "row" }, heading),
    h("td", renderDistribution(column)),
    h("td", renderSelect(attributes, layout.listRoles(source), role, assignRole), renderNotices(isOwn), options, !role && renderOtherUsers(source, column.heading)),
  );
}

/** Name the other tables that read the column `heading` of the same file as `source`. */
function renderOtherUsers(source, heading) {
  const isSameOrigin = (other) => ["file", "sheet", "database", "table"].every((key) => other?.[key] === source[key]);
  const users = listEntries(getValue(["tables"])).filter(([, other]) => isSameOrigin(other) && getScale(other, heading));
  return users.length > 0 && h("p.help", `Used by ${users.map(([name]) => name).join(", ")}.`);
}

function renderDistribution({ values, histogram, bounds, distinct_count: distinctCount, blank_count: blankCount }) {
  const caption = [
    histogram.length > 0 && bounds.map((bound) => bound.toLocaleString("en")).join(" to "),
    `${formatCount(distinctCount)} distinct`,
    blankCount > 0 && `${formatCount(blankCount)} blank`,
  ];
  const summary = h("p.help", caption.filter(Boolean).join(", "));
  if (histogram.length) {
    const heights = histogram.map((count) => count && Math.max((28 * count) / Math.max(...histogram), 1));
    const bars = heights.map((height, index) => h("rect", { x: index * 11, y: 28 - height, width: 10, height }));
    return [h("svg.bars", { width: 11 * bars.length, height: 28, "aria-hidden": "true" }, bars), summary];
  }
  const rows = values.slice(0, values[0]?.[1] > 1 ? MAX_BARS : 2).map(([value, count]) => {
    const bar = h("rect", { width: Math.max((48 * count) / values[0][1], 1), height: 8 });
    const attributes = { width: 48, height: 8, "aria-hidden": "true" };
    return h("li", h("span", { title: value }, value), h("svg.bars", attributes, bar), h("small", formatCount(count)));
  });
  return [h("ul.values", rows), summary];
}

/** Return the table of the first rows in `preview`. */
export function renderFirstRows(preview) {
  const headings = preview.columns.map((column) => h("th", { scope: "col", title: column.heading }, column.heading));
  const rows = preview.rows.map((row) => h("tr", row.map((cell) => h("td", { title: cell }, cell))));
  return [
    h("h3", `First rows of ${formatCount(preview.row_count)}, as read`),
    h("div.scroll", { tabindex: 0, role: "region", "aria-label": "First rows" }, h("table.rows", h("thead", h("tr", headings)), h("tbody", rows))),
  ];
}
