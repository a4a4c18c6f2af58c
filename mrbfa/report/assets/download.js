// Copying and downloading tables, and downloading figures.

const MAX_FILE_PREFIX_LENGTH = 60;
const SVG_STYLE_PROPERTIES = [
  "display", "fill", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "opacity",
  "font-family", "font-size", "font-weight", "text-anchor", "text-decoration-line", "shape-rendering",
];

function downloadFile(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  createElement("a", { href, download: name.replace(/[^\p{L}\p{N}.]+/gu, "-") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Return `rows` of cells as delimited text. An apostrophe keeps text from running as a formula. */
function formatDelimited(rows, delimiter) {
  const formatCell = ({ text, value }) =>
    value ?? `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  return rows.map((cells) => cells.map(formatCell).join(delimiter) + "\r\n").join("");
}

/** Return the Copy and CSV buttons for the rows of cells that `getRows` returns. */
function createExportButtons(name, getRows) {
  const copyButton = createButton("Copy", `Copy ${name}`, async () => {
    const written = navigator.clipboard?.writeText(formatDelimited(getRows(), "\t"));
    copyButton.textContent = (await written?.then(() => "Copied", () => null)) ?? "Not copied: use CSV";
    setTimeout(() => (copyButton.textContent = "Copy"), 2000);
  });
  // Without the byte order mark, Excel garbles accents.
  const download = () => {
    // The search panel's title does not describe its rows.
    const panelTitle = copyButton.closest("dialog:not(:has(.query))")?.querySelector("#panel-title");
    const prefix = panelTitle ? `${panelTitle.textContent.slice(0, MAX_FILE_PREFIX_LENGTH)} ` : "";
    downloadFile(`${prefix}${name}.csv`, "text/csv", "\ufeff" + formatDelimited(getRows(), ","));
  };
  return createElement("span", { class: "actions" }, copyButton, createButton("CSV", `Download ${name} as CSV`, download));
}

/** Return `svg` as a standalone document in the light theme, with its styles as attributes. */
function serializeSvg(svg) {
  const copy = svg.cloneNode(true), originals = svg.querySelectorAll("*");
  svg.style.colorScheme = "light";
  copy.querySelectorAll("*").forEach((element, index) => {
    const style = getComputedStyle(originals[index]);
    element.removeAttribute("data-route");
    if (element.localName === "title") return;
    for (const name of SVG_STYLE_PROPERTIES) element.setAttribute(name, style.getPropertyValue(name));
  });
  svg.style.colorScheme = "";
  copy.setAttribute("style", "background:#fff");
  copy.setAttribute("height", svg.viewBox.baseVal.height);
  return new XMLSerializer().serializeToString(copy);
}

function addSvgButton(figure) {
  const { name } = figure.dataset;
  const download = () => downloadFile(`${name}.svg`, "image/svg+xml", serializeSvg(figure.querySelector("svg")));
  const button = createButton("SVG", `Download ${name} as SVG`, download);
  figure.querySelector("figcaption").append(" ", createElement("span", { class: "actions" }, button));
}
