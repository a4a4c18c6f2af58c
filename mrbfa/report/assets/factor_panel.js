// The panels of a factor and of a relational factor. A panel is {kind, title, body}.

function createMissingPanel(kind, exportFile) {
  const text = `This page holds no such ${kind}. If the run found it, it is in ${exportFile}.`;
  return { kind, title: "Not on this page", body: createElement("p", {}, text) };
}

const makeGradeCell = (table, level) => ({ text: table.grades[level], sortKey: level });

/** Return the objects or attributes of `factor`, highest grade first. */
function createMemberList(side, factor, key = side.kind) {
  const title = side.kind === "object" ? "Members" : "Attributes", totalCount = side.getSize(factor);
  if (side.isHidden) return [createHeading(title), createNote(`${formatCount(totalCount, "name")}, which this report hides.`)];
  const levels = side.getLevels(factor);
  const rows = side.getMembers(factor).map((item, offset) => ({
    cells: levels ? [side.makeCell(item), makeGradeCell(side.table, levels[offset])] : [side.makeCell(item)],
  }));
  if (levels) rows.sort((left, right) => right.cells[1].sortKey - left.cells[1].sortKey);
  const headings = levels ? [side.kind, "grade"] : [side.kind];
  return createPanelTable({ key, title, headings, rows, totalCount, exportFile: "memberships.csv", isCompact: true });
}

/** Return the names at `indices` of the whole table, which are some of `totalCount`. */
function createNameList(side, key, title, totalCount, indices) {
  const rows = side.getItems(indices).map((item) => ({ cells: [side.makeCell(item)] }));
  return createPanelTable({ key, title, headings: [side.kind], rows, totalCount, isCompact: true });
}

function createRuleSection(side, { sentence, outsiders, nonHolders }) {
  return [
    createElement("p", {}, sentence),
    outsiders[0] > 0 && createNameList(side, "outsiders", "Holders who do not fit the rule", ...outsiders),
    nonHolders[0] > 0 && createNameList(side, "non-holders", "Fit the rule, but lack the role", ...nonHolders),
  ];
}

function createHierarchyLists(table, factor) {
  return ["Inherits from", "Inherited by"].map((title, end) => {
    const edges = table.hierarchyEdges.filter((edge) => edge[end] === factor); // each is [child, parent]
    const rows = edges.map((edge) => ({ cells: [makeFactorCell(table, edge[1 - end])] }));
    return rows.length > 0 && createPanelTable({ key: `hierarchy.${end}`, title, headings: ["Factor"], rows, isCompact: true });
  });
}

/** Return each attribute's share among the members of `factor` and among everyone else. */
function createProfileTable(table, factor) {
  const side = table.attribute, intent = new Set(side.getMembers(factor));
  const [indices, inside, outside] = ["attributes", "inside", "outside"].map((key) => decodeIntegers(table.profiles[factor][key]));
  const rows = indices.flatMap((index, offset) => {
    const item = side.getItem(index);
    if (item === undefined) return [];
    const shares = [inside[offset], outside[offset]].map((thousandths) => makeShareCell(thousandths / 1000));
    return [{ cells: [side.makeCell(item), { text: intent.has(item) ? "yes" : "no" }, ...shares] }];
  });
  const headings = ["Attribute", "In the factor", "Members", "Everyone else"];
  return [
    createPanelTable({ key: "profile", title: "Profile", headings, rows }),
    createNote(`The factor has ${formatCount(side.getSize(factor), "attribute")}. A member need not have all of them. Shares leave out unknown values.`),
  ];
}

/** Return the findings and links about any of `factors` of `table`, or about its `attribute` item. */
function createLinkLists(table, factors, key = "", attribute = null) {
  const factorSet = new Set(factors);
  const involves = (relation, sideFactors) =>
    sideFactors.some((factor, end) => relation.ends[end].table === table && factorSet.has(factor));
  const isAbout = ({ factor, intent }) =>
    factorSet.has(factor) || intent?.some((index) => table.attribute.getItem(index) === attribute);
  const findingRows = PAYLOAD.findings.flatMap(({ relation, groups }, index) => {
    const { ends } = relations.get(relation);
    return groups.some((group, end) => ends[end].table === table && isAbout(group)) ? [{ cells: [makeFindingCell(index)] }] : [];
  });
  const lists = [...relations.values()].filter((relation) => relation.tables.includes(table.name)).map((relation) => {
    const links = relation.links.filter((link) => involves(relation, link.factors));
    const rows = links.map((link) => ({ cells: [makeLinkCell(relation, link)] }));
    const scope = `Among the ${formatNumber(relation.links.length)} of ${formatNumber(relation.linkCount)} links on this page. All are in links.csv.`;
    return [
      createPanelTable({ key: `${key}links.${relation.name}`, title: `Links along ${relation.name}`, headings: ["Link"], rows, initialRowCount: 5 }),
      relation.links.length < relation.linkCount && createNote(scope),
    ];
  });
  return [
    findingRows.length > 0 && createPanelTable({ key: `${key}findings`, title: "Findings", headings: ["Finding"], rows: findingRows }),
    lists,
  ];
}

function createFactorPanel(tableName, number) {
  const table = tables.get(tableName), factor = table && findFactor(table, number);
  if (factor === undefined) return createMissingPanel("factor", "factors.csv");
  const gain = formatCount(table.gains[table.factorOffsets.get(factor)], "filled cell");
  return {
    kind: `Factor ${number} of ${tableName}`,
    title: getFactorTitle(table, factor),
    body: [
      table.hasSource && [
        createNote(`It covers ${gain} that no earlier factor covers.`),
        factor < table.guidedCount && createNote("Guided: it was chosen for how well it links."),
        table.rules[factor] && createRuleSection(table.object, table.rules[factor]),
        createHierarchyLists(table, factor),
        table.profiles[factor] ? createProfileTable(table, factor) : createMemberList(table.attribute, factor),
        createMemberList(table.object, factor),
      ],
      createLinkLists(table, [factor]),
    ],
  };
}

function createRelationalFactorPanel(joinName, number) {
  const join = joins.get(joinName), factors = join?.rows[number - 1];
  if (!factors) return createMissingPanel("relational factor", "relational_factors.csv");
  const getFactor = (tableName) => factors[join.tables.indexOf(tableName)];
  const factorRows = join.tables.map((name) => {
    const table = tables.get(name), factor = getFactor(name);
    return { cells: [{ text: name }, makeFactorCell(table, factor), makeNumberCell(table.object.getSize(factor))] };
  });
  const linkRows = join.relations.map((name) => {
    const relation = relations.get(name);
    return { cells: [{ text: name }, makeLinkCell(relation, findLink(relation, ...relation.tables.map(getFactor)))] };
  });
  return {
    kind: `Relational factor ${number} of ${joinName}`,
    title: factorRows.map((row) => row.cells[1].text).join(" – "),
    body: [
      createPanelTable({ key: "factors", title: "Its factors", headings: ["Table", "Factor", "Members"], rows: factorRows }),
      createPanelTable({ key: "links", title: "The links between them", headings: ["Relation", "Link"], rows: linkRows }),
      createNote("Neighbouring links may rest on different members of the factor between them."),
    ],
  };
}
