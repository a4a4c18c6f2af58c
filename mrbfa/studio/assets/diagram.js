// Tables in the upper row, relations in the lower one, and an arrow through each relation.

import { h } from "./dom.js";
import { findGuesses, findProblems } from "./notices.js";
import { getValue, listEntries, readCheck, startsWith } from "./store.js";

const NODE = { width: 196, height: 66, gap: 20, rowOffset: 126, maxCharacters: 22 };
const MAX_FITTED_WIDTH = 1100; // a wider diagram scrolls, since its text would get too small

export const makeSourceRoute = (section, name) => `#/data/${section}/${encodeURIComponent(name)}`;

export function renderDiagram(selectedPath) {
  const tables = listEntries(getValue(["tables"])).map(([name]) => name);
  const getRank = ([, relation]) => tables.indexOf(relation?.from) + tables.indexOf(relation?.to);
  const relations = listEntries(getValue(["relations"])).sort((left, right) => getRank(left) - getRank(right));
  const width = Math.max(tables.length, relations.length, 1) * (NODE.width + NODE.gap);
  const height = NODE.height + 4 + (relations.length ? NODE.rowOffset : 0);
  const getCenter = (index, count) => ((index + 0.5) * width) / count;
  const ends = relations.flatMap(([name, relation], index) =>
    ["from", "to"].filter((key) => tables.includes(relation?.[key])).map((key) => {
      const tableX = getCenter(tables.indexOf(relation[key]), tables.length);
      const otherX = getCenter(tables.indexOf(relation[key === "from" ? "to" : "from"]), tables.length);
      const side = Math.sign(tableX - otherX) || (key === "from" ? -1 : 1);
      const isSelected = selectedPath[1] === (selectedPath[0] === "tables" ? relation[key] : name);
      return { tableX, relationX: getCenter(index, relations.length) + side * 40, hasArrow: key === "to", isSelected };
    }),
  );
  // The edges of one table are spread along it, in the order of their relations.
  const edges = [...Map.groupBy(ends, (end) => end.tableX).values()].flatMap((group) =>
    group.map((end, index) => renderEdge(end, ((index + 1) / (group.length + 1) - 0.5) * NODE.width)),
  );
  const renderRow = (section, names, y) =>
    names.map((name, index) => renderNode([section, name], getCenter(index, names.length), y, selectedPath));
  const attributes = { width, height, viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Tables and relations" };
  const relationNames = relations.map(([name]) => name);
  const nodes = [renderRow("tables", tables, 2), renderRow("relations", relationNames, NODE.rowOffset + 2)];
  return h("div.diagram", h("svg", { ...attributes, class: width <= MAX_FITTED_WIDTH && "fitted" }, edges, nodes));
}

function renderEdge({ tableX, relationX, hasArrow, isSelected }, offset) {
  const [x, top, bottom] = [tableX + offset, NODE.height + 3, NODE.rowOffset + 2];
  const curve = `M${relationX} ${bottom}C${relationX} ${bottom - 16} ${x} ${top + 24} ${x} ${top + 6}V${top}`;
  return h("path.edge", { d: curve + (hasArrow ? "m-5 8l5-8l5 8" : ""), class: isSelected && "highlighted" });
}

function renderNode(path, center, y, selectedPath) {
  const [section, name] = path;
  const isBelow = (other) => startsWith(other, path);
  const summary = readCheck()[section]?.[name];
  const reviewCount = findGuesses(isBelow).length + (summary?.warnings.length ?? 0);
  const hasError = findProblems(isBelow).length > 0;
  const status = hasError ? "Has an error" : reviewCount ? `${reviewCount} to review` : "";
  const kind = section === "tables" ? "table" : "relation";
  const letters = [...name];
  const title = letters.length > NODE.maxCharacters ? `${letters.slice(0, NODE.maxCharacters - 1).join("")}…` : name;
  return h(
    "svg:a.node",
    {
      href: makeSourceRoute(section, name),
      "aria-current": startsWith(selectedPath, path) && "true",
    },
    h("text", { x: center, y: y + 20, opacity: 0 }, `${kind} `), // for screen readers
    h("rect", { x: center - NODE.width / 2, y, width: NODE.width, height: NODE.height, rx: kind === "table" ? 6 : 33, "aria-hidden": "true" }, h("title", name)),
    h("text.name", { x: center, y: y + (status ? 21 : 29) }, title),
    h("text.size", { x: center, y: y + (status ? 39 : 48) }, summary?.size ?? kind),
    h("text.status", { x: center, y: y + 56, class: hasError && "failed" }, status),
  );
}
