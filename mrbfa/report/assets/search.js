// The search panel, and the panel of a name with each role that it has in any table.

const SEARCHED_SIDES = [...tables.values()].flatMap((table) => table.searchedSides);

const describeRole = ({ kind, table }) => `${table.hasSource ? kind : "name"} in ${table.name}`;

function createItemPanel(kind, tableName, name) {
  const requestedSide = tables.get(tableName)?.[kind], requestedItem = requestedSide?.names.indexOf(name) ?? -1;
  if (requestedItem < 0) return createMissingPanel(kind, "memberships.csv");
  const label = requestedSide.labels[requestedItem];
  const roles = SEARCHED_SIDES.flatMap((side) => side.labels.flatMap((text, item) => (text === label ? [{ side, item }] : [])));
  const isRequested = ({ side, item }) => side === requestedSide && item === requestedItem;
  roles.sort((left, right) => isRequested(right) - isRequested(left));
  const kinds = new Set(roles.map(({ side }) => describeRole(side)));
  return { kind: [...kinds].join(" · "), title: label, body: roles.map(createRoleSection) };
}

function createRoleSection({ side, item }, roleIndex) {
  const { table } = side, factors = side.findFactors(item), name = side.names[item];
  const rows = factors.map((factor) => {
    const cells = [makeFactorCell(table, factor), makeNumberCell(table.object.getSize(factor))];
    if (side.levels) cells.push(makeGradeCell(table, side.getLevels(factor)[side.getMembers(factor).indexOf(item)]));
    return { cells };
  });
  const headings = ["Factor", "Members", ...(side.levels ? ["Grade"] : [])];
  const scope = `Among the ${formatNumber(table.factors.length)} of ${formatNumber(table.factorCount)} factors on this page. All are in memberships.csv.`;
  return createElement(
    "section",
    { class: "group" },
    createElement("h3", { class: "group-title" }, `As ${table.hasSource ? "an" : "a"} ${describeRole(side)}`),
    name !== side.labels[item] && createNote(`Its id is ${name}.`),
    table.hasSource && [
      createPanelTable({ key: `${roleIndex}.factors`, title: "Factors that hold it", headings, rows }),
      table.factors.length < table.factorCount && createNote(scope),
    ],
    createLinkLists(table, factors, `${roleIndex}.`, side.kind === "attribute" ? item : null),
  );
}

function createSearchPanel(query = "") {
  const results = createElement("div", {}, createSearchResults(query));
  const input = () => {
    replaceRoute(makeRoute("search", field.value));
    results.replaceChildren(createElement("div", {}, createSearchResults(field.value)));
  };
  const field = createElement("input", { type: "search", class: "query", "aria-label": "Name", value: query, input });
  return { kind: "Search", title: "Find an object, attribute or factor", body: [field, results, createSearchLimits()], field };
}

function createSearchResults(query) {
  const words = splitQuery(query);
  if (!words.length) return null;
  const resultsByLabel = new Map();
  for (const side of SEARCHED_SIDES) {
    for (const item of side.findItems(words)) {
      const label = side.labels[item];
      if (!resultsByLabel.has(label)) resultsByLabel.set(label, { cell: side.makeCell(item), roles: new Set() });
      resultsByLabel.get(label).roles.add(describeRole(side));
    }
  }
  const factorRows = [];
  for (const table of [...tables.values()].filter(({ hasSource }) => hasSource)) {
    table.searchTexts ??= table.titles.map(normalizeText);
    table.factors.forEach((factor, offset) => {
      if (!containsAll(table.searchTexts[offset], words)) return;
      const namesake = resultsByLabel.get(table.titles[offset]);
      if (namesake) namesake.roles.add(`factor of ${table.name}`);
      else factorRows.push({ cells: [makeFactorCell(table, factor), { text: table.name }] });
    });
  }
  // Equal names come first, then those that start with the query.
  const phrase = words.join(" "), rowsByRank = [[], [], []];
  for (const [label, { cell, roles }] of resultsByLabel) {
    const text = normalizeText(label);
    rowsByRank[text === phrase ? 0 : text.startsWith(phrase) ? 1 : 2].push({ cells: [cell, { text: [...roles].join(", ") }] });
  }
  const lists = [
    { key: "names", title: "Names", headings: ["Name", "Roles"], rows: rowsByRank.flat() },
    { key: "factors", title: "Factors", headings: ["Factor", "Table"], rows: factorRows },
  ].filter(({ rows }) => rows.length);
  return lists.length ? lists.map(createPanelTable) : createElement("p", { role: "status" }, "Nothing on this page has that name.");
}

function createSearchLimits() {
  const describeLimit = (side) =>
    `Search covers ${formatNumber(side.labels.length)} of the ${formatCount(side.count, side.kind)} of ${side.table.name}, to keep this page small. memberships.csv has every member of every factor.`;
  return [
    SEARCHED_SIDES.filter((side) => !side.isHidden && side.labels.length < side.count).map(describeLimit).map(createNote),
    !PAYLOAD.showsObjects && createNote("This report hides the names of objects."),
  ];
}
