// The panel of a finding or a link: its statistics, and every member with its count.

const READING_NAME_COUNT = 4, MAX_UNCOLLAPSED_MEMBERS = 30;

function createFindingPanel(number) {
  const finding = PAYLOAD.findings[number - 1];
  if (!finding) return createMissingPanel("finding", "results.json");
  const relation = relations.get(finding.relation);
  const rows = finding.explains.map((factors) => ({ cells: [makeLinkCell(relation, findLink(relation, ...factors))] }));
  const explained = { key: "explains", title: "Overlapping links that it explains", headings: ["Link"], rows, initialRowCount: 5 };
  return {
    kind: `Finding ${number}, along ${relation.name}`,
    title: finding.sentence,
    body: [
      createElement("p", {}, finding.confidence),
      finding.losses.length > 0 && createLossNotes(finding.losses.map((index) => PAYLOAD.losses[index])),
      createEvidence(relation, finding),
      finding.explainedCount > 0 && createPanelTable({ ...explained, totalCount: finding.explainedCount, exportFile: "results.json" }),
      createRuleDetails(relation, finding),
    ],
  };
}

function createLossNotes(losses) {
  const [first, ...others] = losses.map(([what, ...advice]) =>
    createElement("p", { class: "warning loss" }, formatCode(what), " ", createElement("small", {}, formatCode(advice.join(" ")))));
  if (!others.length) return first;
  const details = createElement("details", { class: "more-items" }, createElement("summary", {}, `${others.length} more about the data`), others);
  bindDetails(details, `${PANEL_KEY_PREFIX}losses`);
  return [first, details];
}

function createLinkPanel(relationName, ...numbers) {
  const relation = relations.get(relationName);
  const link = relation && findLink(relation, ...relation.ends.map(({ table }, end) => findFactor(table, numbers[end])));
  if (!link) return createMissingPanel("link", "links.csv");
  if (link.isFinding) return createFindingPanel(link.finding + 1);
  const explanation = link.finding !== null && [`Finding ${link.finding + 1} explains this link: `, renderCellContent(makeFindingCell(link.finding))];
  return {
    kind: `Link along ${relationName}`,
    title: link.sentence,
    body: [createElement("p", {}, explanation), createEvidence(relation, link), createRuleDetails(relation, link)],
  };
}

function createEvidence(relation, { measures, groups }) {
  const createMeasure = ([name, text]) =>
    createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, text, createElement("small", {}, PAYLOAD.measures[name])));
  return [
    measures.length > 0 && createElement("dl", { class: "measures" }, measures.map(createMeasure)),
    relation.notes.map((note) => createNote(formatCode(note))),
    groups.map((group, end) => createGroupSection(relation, group, end)),
  ];
}

function createGroupSection(relation, group, end) {
  const side = relation.ends[end], { table } = side;
  const title = group.factor === null ? group.title : renderCellContent(makeFactorCell(table, group.factor));
  return createElement(
    "section",
    { class: "group" },
    createElement("h3", { class: "group-title" }, `${end ? "To" : "From"} ${table.name}: `, title),
    table.hasSource && side.kind === "object" && createIntentList(table.attribute, group, `attributes.${end}`),
    group.counts ? createCountTable(relation, side, group, end) : [
      createNote("The relation is too large to count each member's pairs for every link."),
      group.factor !== null && createMemberList(side, group.factor, `members.${end}`),
    ],
  );
}

function createIntentList(side, { factor, intent }, key) {
  return factor === null ? createNameList(side, key, "Attributes", intent.length, intent) : createMemberList(side, factor, key);
}

function createCountTable(relation, side, { counts, size }, end) {
  const values = decodeIntegers(counts.values).map((value) => value / relation.countScale);
  const knownCounts = counts.known === null ? null : decodeIntegers(counts.known);
  const indices = side.isHidden ? null : decodeSet(PAYLOAD.memberSets[counts.set]);
  const maxValue = values.reduce((left, right) => Math.max(left, right), 1);
  const rows = values.flatMap((value, offset) => {
    const item = indices && side.getItem(indices[offset]);
    if (item === undefined) return [];
    const isUnknown = knownCounts?.[offset] === 0, isZero = value === 0 && !isUnknown;
    const note = isZero ? "none" : isUnknown ? "unknown" : undefined;
    const cells = [indices ? side.makeCell(item) : { text: "(name hidden)" }, makeNumberCell(value, { barFraction: value / maxValue, note })];
    if (knownCounts) cells.push(makeNumberCell(knownCounts[offset]));
    return [{ cells, className: isZero ? "zero" : undefined }];
  });
  rows.sort((left, right) => right.cells[1].value - left.cells[1].value);
  const countHeading = relation.countScale > 1 ? "Sum of grades" : relation.isSame ? "In both" : "Pairs";
  const headings = ["Name", countHeading, ...(knownCounts ? ["Of those known"] : [])];
  const title = side.kind === "object" ? "Members" : "Attributes";
  const initialRowCount = rows.length <= MAX_UNCOLLAPSED_MEMBERS ? rows.length : undefined;
  const table = createPanelTable({ key: `members.${end}`, title, name: `${title} of ${side.table.name}`, headings, rows, totalCount: counts.memberCount, initialRowCount });
  const sortAscending = () => {
    const header = table.querySelectorAll("th")[1];
    if (header.ariaSort !== "ascending") header.querySelector("button")?.click();
  };
  const showZeros = counts.zeroCount > 0 && rows.length > 1 && createButton("List those first", undefined, sortAscending);
  table.firstChild.after(createElement("p", { class: "count-summary" }, describeCounts(relation, counts, size), " ", showZeros));
  if (values.length < counts.memberCount) table.append(createNote("To stay small, it lists only the highest and lowest counts."));
  return table;
}

function describeCounts(relation, { memberCount, zeroCount, unknownCount, total }, size) {
  const activeCount = memberCount - zeroCount - unknownCount;
  const subject = activeCount === memberCount ? `All ${formatNumber(memberCount)}` : `${formatNumber(activeCount)} of the ${formatNumber(memberCount)}`;
  const predicate = relation.isSame ? "are in both groups" : `have pairs with the other group, which add up to ${total}`;
  const [singular, plural] = relation.isSame ? ["is not", "are not"] : ["has none", "have none"];
  return [
    memberCount > 1 && `${subject} ${predicate}. `,
    zeroCount > 0 && memberCount > 1 && createElement("b", {}, `${formatNumber(zeroCount)} ${zeroCount === 1 ? singular : plural}. `),
    unknownCount > 0 && `For ${formatNumber(unknownCount)} it is unknown. `,
    size > memberCount && `The group has ${formatNumber(size - memberCount)} more, which are no evidence here and are in none of these numbers.`,
  ];
}

/** Return the common set and the four readings, which the paper's rules define for two factors. */
function createRuleDetails(relation, { groups, frame }) {
  if (!frame) return null;
  const factors = groups.map((group) => group.factor);
  const details = createElement(
    "details",
    {},
    createElement("summary", {}, "Other ways to read it"),
    factors[0] in relation.commonSets && createCommonSet(relation, factors),
    createReadings(relation, factors, frame),
  );
  bindDetails(details, `${PANEL_KEY_PREFIX}rule`);
  return details;
}

function createCommonSet(relation, [source, target]) {
  const side = relation.ends[1], [totalCount, indices] = relation.commonSets[source];
  const targetItems = new Set(side.getMembers(target));
  const items = side.getItems(indices);
  items.sort((left, right) => targetItems.has(right) - targetItems.has(left));
  const rows = items.map((item) => ({ cells: [side.makeCell(item), { text: targetItems.has(item) ? "✓" : "" }] }));
  return [
    createPanelTable({ key: "common", title: "Common set", headings: [side.kind, "in the second group"], rows, totalCount, isCompact: true }),
    createNote("What the members of the first group relate to in common. ✓ means that it is in the second group."),
  ];
}

function createReadings(relation, factors, [before, between, after]) {
  const [sources, targets] = relation.ends.map((side, end) => makeFactorPhrases(side.table, factors[end]));
  const rows = sources.flatMap(([sourceKind, source]) => targets.map(([targetKind, target]) => {
    const start = before ? before + source : source[0].toUpperCase() + source.slice(1);
    return { cells: [{ text: `${sourceKind} to ${targetKind}` }, { text: start + between + target + after }] };
  }));
  return createPanelTable({ key: "readings", title: "Readings", headings: ["Reading", "Sentence"], rows });
}

function makeFactorPhrases(table, factor) {
  const listNames = (side, format) => {
    const names = side.getMembers(factor).slice(0, READING_NAME_COUNT).map((item) => format(side.labels[item]));
    const remaining = side.getSize(factor) - names.length;
    if (remaining) names.push(names.length ? `${formatNumber(remaining)} more` : formatCount(remaining, side.kind));
    return new Intl.ListFormat("en-GB").format(names) || "none";
  };
  const prefix = table.hasSource ? `${table.name} ${table.grades.length ? "leaning to" : "with"} ` : "";
  return [
    ["members", `these ${table.name} (${listNames(table.object, String)})`],
    ["attributes", prefix + listNames(table.attribute, (label) => `“${label}”`)],
  ];
}
