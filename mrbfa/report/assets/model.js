// The JSON that payload/builder.py embeds, decoded on demand.

const PAYLOAD = JSON.parse(document.getElementById("payload").textContent);
const BASE64_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const BASE64_VALUES = new Uint8Array(128).map((_, code) => BASE64_ALPHABET.indexOf(String.fromCharCode(code)));

/** Decode varints: five bits per character, lowest first, with the sixth as continuation bit. */
function decodeIntegers(text) {
  const integers = [];
  for (let offset = 0, value = 0, shift = 0; offset < text.length; offset++) {
    const code = BASE64_VALUES[text.charCodeAt(offset)];
    value |= (code & 31) << shift;
    shift += 5;
    if (code < 32) {
      integers.push(value);
      value = shift = 0;
    }
  }
  return integers;
}

/** Decode ascending indices, which are stored as varint gaps, or as "=" and a base64 bitmap. */
function decodeSet(text) {
  let index = 0;
  if (text[0] !== "=") return decodeIntegers(text).map((gap) => (index += gap));
  const bytes = atob(text.slice(1)), indices = [];
  for (; index < 8 * bytes.length; index++) {
    if (bytes.charCodeAt(index >> 3) & (128 >> index % 8)) indices.push(index);
  }
  return indices;
}

const makeIndexMap = (values) => new Map(values.map((value, index) => [value, index]));

/** A table's objects or attributes. An item is an index into the names that the page holds. */
class TableSide {
  #members = [];
  #itemsByIndex;
  #searchTexts;
  #lastSearch = {};

  constructor(table, kind) {
    Object.assign(this, table[kind], { table, kind });
    this.names ??= this.labels;
    this.isHidden = kind === "object" && !PAYLOAD.showsObjects;
  }

  getMembers(factor) {
    return (this.#members[factor] ??= decodeSet(this.sets[this.table.factorOffsets.get(factor)]));
  }

  getSize(factor) {
    return this.sizes[this.table.factorOffsets.get(factor)];
  }

  /** Return the level of each element of `getMembers(factor)`, or null in a Boolean table. */
  getLevels(factor) {
    return this.levels && decodeIntegers(this.levels[this.table.factorOffsets.get(factor)]);
  }

  findFactors(item) {
    return this.table.factors.filter((factor) => this.getMembers(factor).includes(item));
  }

  /** Return the item for `index` in the whole table, or undefined if the page omits its name. */
  getItem(index) {
    if (this.indices === null) return index;
    return (this.#itemsByIndex ??= makeIndexMap(decodeSet(this.indices))).get(index);
  }

  /** Return the items for those of `indices` whose names the page holds. */
  getItems(indices) {
    return indices.map((index) => this.getItem(index)).filter((item) => item !== undefined);
  }

  /** Return the set of items whose label or id contains all of `words`. */
  findItems(words) {
    this.#searchTexts ??= this.labels.map((label, item) =>
      normalizeText(this.names[item] === label ? label : `${label}\n${this.names[item]}`),
    );
    const query = words.join(" ");
    if (this.#lastSearch.query !== query) {
      const items = new Set();
      this.#searchTexts.forEach((text, item) => containsAll(text, words) && items.add(item));
      this.#lastSearch = { query, items };
    }
    return this.#lastSearch.items;
  }

  makeCell(item) {
    return { text: this.labels[item], route: makeRoute(this.kind, this.table.name, this.names[item]) };
  }
}

const indexByName = (values) => new Map(values.map((value) => [value.name, value]));
const tables = indexByName(PAYLOAD.tables);
const relations = indexByName(PAYLOAD.relations);
const joins = indexByName(PAYLOAD.joins);
for (const table of tables.values()) {
  table.factors = decodeSet(table.factors);
  table.factorOffsets = makeIndexMap(table.factors);
  table.numbers = decodeIntegers(table.numbers);
  table.object = new TableSide(table, "object");
  table.attribute = new TableSide(table, "attribute");
  // In a table with no source, each name is an object, an attribute and a factor at once.
  table.searchedSides = table.hasSource ? [table.object, table.attribute] : [table.attribute];
}
for (const relation of relations.values()) {
  relation.ends = relation.tables.map((name, end) => tables.get(name)[relation.sides[end]]);
}

const getFactorTitle = (table, factor) => table.titles[table.factorOffsets.get(factor)];
// A factor's number is its index + 1, unless a stored model numbered it.
const getFactorNumber = (table, factor) => table.numbers[table.factorOffsets.get(factor)];
const findFactor = (table, number) => table.factors[table.numbers.indexOf(Number(number))];
const findLink = (relation, source, target) =>
  relation.links.find(({ factors }) => factors[0] === source && factors[1] === target);

const makeFactorCell = (table, factor) =>
  ({ text: getFactorTitle(table, factor), route: makeRoute("factor", table.name, getFactorNumber(table, factor)) });
const makeLinkCell = ({ name, ends }, { sentence, factors }) =>
  ({ text: sentence, route: makeRoute("link", name, ...ends.map(({ table }, end) => getFactorNumber(table, factors[end]))) });
const makeFindingCell = (index) =>
  ({ text: PAYLOAD.findings[index].sentence, route: makeRoute("finding", index + 1) });
