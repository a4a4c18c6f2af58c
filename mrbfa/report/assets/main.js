// Adds the interactive controls to the static page.

function addFindingsExport(header) {
  const headings = ["No.", "Relation", "Finding", "How sure"].map((text) => ({ text }));
  const getRows = () => [headings, ...PAYLOAD.findings.map(({ relation, sentence, confidence }, index) =>
    [makeNumberCell(index + 1), { text: relation }, { text: sentence }, { text: confidence }])];
  if (PAYLOAD.findings.length) header.append(createExportButtons("findings", getRows));
}

/** Highlight a relational factor's line in the flow diagram while its row is pointed at or focused. */
function highlightFlowLine({ target }) {
  const route = `#${target.closest("tr")?.id}`;
  for (const line of document.querySelectorAll(".flow")) line.classList.toggle("highlighted", line.dataset.route === route);
}

const searchForm = document.getElementById("search");
searchForm.hidden = false;
searchForm.addEventListener("submit", (event) => {
  event.preventDefault();
  navigate(makeRoute("search", searchForm.querySelector("input").value));
});
document.body.classList.add("interactive");
for (const container of document.querySelectorAll(".data-table")) pageRestorers.push(enhanceTable(container));
for (const details of document.querySelectorAll("details[data-key]")) pageRestorers.push(bindDetails(details, details.dataset.key));
for (const section of document.querySelectorAll("section[data-kind='relation']")) {
  const relation = relations.get(section.dataset.name);
  if (relation.preview) pageRestorers.push(addPreview(relation, section));
}
for (const section of document.querySelectorAll("section[data-kind='join']")) {
  section.addEventListener("pointerover", highlightFlowLine);
  section.addEventListener("focusin", highlightFlowLine);
}
document.querySelectorAll("figure").forEach(addSvgButton);
addFindingsExport(document.querySelector(".findings-header"));
startRouter();
