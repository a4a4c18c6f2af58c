// The one component behind every table and list: sorting, filtering, paging and export.
//
// A cell is {text, route?, value?, sortKey?, barFraction?, note?}; one with a `value` is numeric.
// A row is {cells, className?, element?, findMatch?}, where `findMatch(words)` searches text that
// the cells do not show. The sort order, filter and row count live in the URL.

const INITIAL_ROW_COUNT = 10, PAGE_ROW_COUNT = 1000;
const MIN_COLLAPSED_ROWS = 5; // fewer are not worth a button
const COLLATOR = new Intl.Collator("en", { numeric: true });

const makeNumberCell = (value, options) => ({ text: formatNumber(value), value, ...options });
const makeShareCell = (share) => ({ text: `${Math.round(100 * share)}%`, value: share, barFraction: share });

function compareCells(left, right) {
  if (left.value === undefined || right.value === undefined) return COLLATOR.compare(left.text, right.text);
  const getKey = (cell) => cell.sortKey ?? (cell.value === "" ? -Infinity : cell.value);
  return getKey(left) - getKey(right) || 0;
}

function renderCellContent({ text, route, note, barFraction }) {
  const bar = barFraction !== undefined && createElement("i", { style: `width:${100 * barFraction}%` });
  return [
    note && bar && createElement("small", {}, `${note} `),
    route ? createLink(route, text) : text,
    note && !bar && createElement("small", {}, ` ${note}`),
    bar && createElement("span", { class: "bar" }, bar),
  ];
}

class DataTable {
  #limit;
  #matchingRows;

  /**
   * @param key Prefix of the table's URL parameters.
   * @param name Accessible name, and the name of the downloaded file.
   * @param heading The heading element.
   * @param content An existing table's wrapper, or none to create one.
   * @param isCompact Show each row as a chip instead of a table row.
   * @param categoryColumn A column with a few values, among which a menu selects.
   */
  constructor({ key, name, heading, headings, rows, content, isCompact, initialRowCount, categoryColumn }) {
    Object.assign(this, { key, headings, rows, isCompact, categoryColumn });
    this.initialRowCount = initialRowCount ?? (isCompact ? 3 : 1) * INITIAL_ROW_COUNT;
    content ??= this.#createContent();
    this.body = content.querySelector("tbody") ?? content;
    this.headerCells = [...content.querySelectorAll("th")];
    this.headerCells.forEach((cell, column) => {
      if (rows.length > 1) cell.replaceChildren(createButton(cell.textContent, undefined, () => this.#sort(column)));
    });
    const input = () => this.#update("filter", this.filterInput.value);
    this.filterInput = createElement("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${name}`, input });
    this.categoryMenu = categoryColumn !== undefined && this.#createCategoryMenu();
    this.moreButton = createButton("", undefined, () => this.#toggleRows());
    this.status = createElement("span", { class: "muted", role: "status" });
    const getRows = () => [headings.map((text) => ({ text })), ...this.#matchingRows.map((row) => row.cells)];
    const hasFilter = rows.length > (isCompact ? this.initialRowCount : MIN_COLLAPSED_ROWS);
    this.elements = [
      createElement("header", {}, heading, this.categoryMenu, hasFilter && this.filterInput, createExportButtons(name, getRows)),
      content,
      createElement("footer", {}, this.moreButton, this.status),
    ];
    this.render();
  }

  /** Show the rows that the URL's parameters select. */
  render() {
    const [query, category, sort, limit] = ["filter", "only", "sort", "rows"].map((name) => getParameter(`${this.key}.${name}`));
    if (this.filterInput.value !== query) this.filterInput.value = query;
    if (this.categoryMenu) this.categoryMenu.value = category;
    const isInCategory = (row) => !category || row.cells[this.categoryColumn]?.text === category;
    const words = splitQuery(query), rows = this.rows.filter((row) => isInCategory(row) && this.#matchRow(row, words));
    const column = Math.abs(sort) - 1, sign = Math.sign(sort);
    if (this.headings[column]) rows.sort((left, right) => sign * compareCells(left.cells[column], right.cells[column]));
    this.headerCells.forEach((cell, index) => {
      cell.ariaSort = index === column ? (sign > 0 ? "ascending" : "descending") : null;
    });
    const isLong = rows.length > this.initialRowCount + MIN_COLLAPSED_ROWS;
    this.#matchingRows = rows;
    this.#limit = isLong ? Math.max(Number(limit) || 0, this.initialRowCount) : rows.length;
    const visibleRows = rows.slice(0, this.#limit), remaining = rows.length - visibleRows.length;
    this.body.replaceChildren(...visibleRows.map((row) => this.#renderRow(row)));
    this.moreButton.hidden = !isLong;
    this.moreButton.textContent =
      remaining > PAGE_ROW_COUNT ? `Show ${formatNumber(PAGE_ROW_COUNT)} more`
      : remaining ? `Show all ${formatNumber(rows.length)}` : "Show fewer";
    const condition = `${category} ${query}`.trim();
    const scope = condition && `; ${formatNumber(rows.length)} match “${condition}”`;
    const counts = `Showing ${formatNumber(visibleRows.length)} of ${formatNumber(this.rows.length)}`;
    this.status.textContent = visibleRows.length < this.rows.length ? `${counts}${scope}.` : "";
  }

  #createContent() {
    if (this.isCompact) return createElement("ul", { class: "chips" });
    const isNumeric = (column) => this.rows[0].cells[column].value !== undefined;
    const cells = this.headings.map((text, column) => createElement("th", { class: isNumeric(column) ? "numeric" : undefined }, text));
    const head = createElement("thead", { class: cells.length > 1 ? undefined : "single-column" }, createElement("tr", {}, cells));
    return createElement("div", { class: "scrollable", tabindex: 0 }, createElement("table", {}, head, createElement("tbody", {})));
  }

  #createCategoryMenu() {
    const categories = [...new Set(this.rows.map((row) => row.cells[this.categoryColumn].text))];
    const options = ["", ...categories].map((value) => createElement("option", { value }, value || "all"));
    const change = () => this.#update("only", this.categoryMenu.value);
    return createElement("select", { "aria-label": this.headings[this.categoryColumn], change }, options);
  }

  #matchRow(row, words) {
    row.match = undefined;
    if (!words.length) return true;
    row.searchText ??= normalizeText(row.cells.map(({ text, note }) => `${text}\n${note ?? ""}`).join("\n"));
    return containsAll(row.searchText, words) || (row.match = row.findMatch?.(words));
  }

  #renderRow(row) {
    const [first, ...others] = row.cells;
    row.element ??= this.isCompact
      ? createElement("li", {}, renderCellContent(first), others.map(({ text }) => createElement("small", {}, ` ${text}`)))
      : createElement("tr", { class: row.className }, row.cells.map((cell) =>
        createElement("td", { "data-value": cell.value }, renderCellContent(cell))));
    row.element.querySelector(".match")?.remove();
    if (row.match) row.element.querySelector("td:has(a)").append(createElement("small", { class: "match" }, row.match));
    return row.element;
  }

  #update(name, value) {
    setParameter(`${this.key}.${name}`, value);
    this.render();
  }

  #sort(column) {
    this.#update("sort", this.headerCells[column].ariaSort === "ascending" ? -column - 1 : column + 1);
  }

  #toggleRows() {
    const isComplete = this.#limit >= this.#matchingRows.length;
    this.#update("rows", isComplete ? "" : this.#limit + PAGE_ROW_COUNT);
    if (isComplete) this.moreButton.scrollIntoView({ block: "nearest" });
  }
}

/** Return a table inside a panel, or a note if `rows` is empty. `totalCount` includes omitted rows. */
function createPanelTable({ key, title, totalCount, exportFile, ...options }) {
  const { rows } = options, count = totalCount ?? rows.length, omittedCount = count - rows.length;
  const heading = createHeading(title, " ", createElement("small", {}, formatNumber(count)));
  const content = rows.length ? new DataTable({ key: PANEL_KEY_PREFIX + key, name: title, heading, ...options }).elements : heading;
  const omission = `This page leaves out ${formatNumber(omittedCount)}${exportFile ? `. All are in ${exportFile}` : ""}.`;
  return createElement("div", { class: "data-table" }, content, omittedCount > 0 && createNote(omission));
}

/** Make a table of the page's HTML interactive. Return a function that restores it from the URL. */
function enhanceTable(container) {
  const { key, name, factorTable, categoryColumn } = container.dataset, content = container.querySelector(".scrollable");
  const readCell = (cell) => {
    const note = cell.querySelector("small")?.textContent ?? "", { value, sortKey } = cell.dataset;
    return { text: cell.textContent.slice(0, -note.length || undefined).trim(), note, value, sortKey };
  };
  const rows = [...content.querySelectorAll("tbody tr")].map((element, factor) => ({
    element,
    cells: [...element.cells].map(readCell),
    findMatch: factorTable && ((words) => findFactorMatch(tables.get(factorTable), factor, words)),
  }));
  const headings = [...content.querySelectorAll("th")].map((cell) => cell.textContent);
  const table = new DataTable({ key, name, heading: container.querySelector("h3"), headings, rows, content, categoryColumn });
  container.prepend(...table.elements);
  return () => table.render();
}

function findFactorMatch(table, factor, words) {
  for (const side of table.searchedSides) {
    const items = side.findItems(words);
    const match = items.size ? side.getMembers(factor).find((item) => items.has(item)) : undefined;
    if (match !== undefined) return `Includes ${side.labels[match]}`;
  }
}
