// The Results view: the report, beside what changed and the names of its factors.

import { formatCount, h, renderMessage } from "./dom.js";
import { renderProblem } from "./notices.js";
import { getValue, listEntries, listProblems, notify, readQuery, setValues, startRun, state, toList } from "./store.js";

const PAGE_SIZE = 30;
const MAX_ATTRIBUTES = 6;
let visibleCount = PAGE_SIZE;
let reportRoute = "";
let frameSource = { stamp: null, url: "" };

// The report runs in a sandbox, and posts the route of the panel that it shows.
addEventListener("message", ({ source, data }) => {
  const isFromReport = source === document.getElementById("report")?.contentWindow;
  if (!isFromReport || typeof data?.route !== "string" || data.route === reportRoute) return;
  reportRoute = data.route;
  notify();
});

const makeOutputUrl = (name) => `output/${encodeURIComponent(state.specName)}/${encodeURIComponent(name)}`;

export function renderResultsView() {
  const { reportStamp, status, number, revision } = state.run;
  const problems = listProblems().slice(0, 5).map(renderProblem);
  if (!reportStamp) {
    const hint = status === "running" ? "Running. The first run takes longer than later ones." : "There is no report yet. Press Run.";
    return h("div.empty", h("h1", "Results"), problems.length ? problems : h("p", hint));
  }
  if (frameSource.stamp !== reportStamp) {
    const fragment = reportRoute.startsWith("#") ? reportRoute : "";
    frameSource = { stamp: reportStamp, url: `${makeOutputUrl("report.html")}?version=${reportStamp}${fragment}` };
  }
  const query = readQuery("results", [reportStamp, status === "finished" && number], "get_results");
  const isStale = status !== "running" && (revision !== state.spec.revision || status !== "finished");
  const results = query.value;
  return h(
    "div.results",
    h("h1.hidden", "Results"),
    h("iframe", { id: "report", title: "Report", allow: "clipboard-write *", src: frameSource.url }),
    h(
      "div.sidebar",
      problems,
      isStale && h("p.warning", "This report is from an earlier run. Press Run to bring it up to date."),
      query.problems.map(renderProblem),
      results && [renderOpenFactor(results), renderChanges(results), renderNames(results), renderFiles(results)],
    ),
  );
}

function renderOpenFactor({ factors }) {
  const [, table, number] = /^#\/factor\/([^/]+)\/(\d+)/.exec(reportRoute) ?? [];
  const [name, list] = Object.entries(factors).find(([key]) => table && key === decodeURIComponent(table)) ?? [];
  const factor = list?.[number - 1];
  return factor && h("section.selected", h("h2", "Name this group"), renderNameField(name, factor, number - 1, "open"));
}

function renderChanges({ changes }) {
  if (!changes) return null;
  const sections = changes.map(([heading, lines, count], index) =>
    h(
      "details",
      { open: index === 0 },
      h("summary", `${heading} (${formatCount(count)})`),
      h("ul", lines.map((line) => h("li", renderMessage(line))), count > lines.length && h("li", `and ${formatCount(count - lines.length)} more`)),
    ),
  );
  return h("section.changes", h("h2", "What changed"), changes.length ? sections : h("p.help", "Nothing changed."));
}

function renderNames({ factors }) {
  const showMore = () => {
    visibleCount *= 5;
    notify();
  };
  const tables = Object.entries(factors).map(([table, list]) =>
    h(
      "details",
      { id: `names-${encodeURIComponent(table)}` },
      h("summary", `${table} (${formatCount(list.length)})`),
      list.slice(0, visibleCount).map((factor, index) => renderNameField(table, factor, index, "list")),
      list.length > visibleCount && h("button", { onclick: showMore }, "Show more"),
    ),
  );
  return h("section.names", h("h2", "Name the groups"), h("p.help", "Your names replace the attribute lists in the report."), tables);
}

function renderNameField(table, factor, index, location) {
  const path = ["tables", table, "names"];
  const hasIntent = (attributes) => new Set(toList(attributes)).symmetricDifference(new Set(factor.intent)).size === 0;
  const findName = () => {
    const names = listEntries(getValue(path));
    return (names.find(([, attributes]) => hasIntent(attributes)) ?? names.find(([name]) => name === factor.name))?.[0];
  };
  const saveName = (event) => {
    const name = event.target.value.trim();
    const makeChanges = () => {
      const [entries, oldName] = [listEntries(getValue(path)), findName()];
      if (name !== oldName && entries.some(([key]) => key === name)) {
        state.errors = [{ message: `Another group of ${table} is called '${name}'. Choose a different name.` }];
        return null;
      }
      const renamed = entries.map(([key, attributes]) => [key === oldName ? name : key, attributes]);
      const names = [...renamed, ...(oldName === undefined ? [[name, factor.intent]] : [])].filter(([key]) => key);
      return [[path, names.length ? Object.fromEntries(names) : null]];
    };
    setValues(makeChanges, () => state.run.status === "idle" && startRun());
  };
  const id = `name-${location}-${encodeURIComponent(table)}-${index}`;
  const more = factor.intent.length > MAX_ATTRIBUTES && ` and ${factor.intent.length - MAX_ATTRIBUTES} more`;
  const label = h("label", { for: id }, factor.intent.slice(0, MAX_ATTRIBUTES).join(", "), more, h("small", ` ${formatCount(factor.size)} objects`));
  return h("div.field", { id: `${id}-row` }, label, h("input", { id, placeholder: "Your name for it", value: findName() ?? "", onchange: saveName }));
}

function renderFiles({ files }) {
  const links = files.map((name) => h("li", h("a", { href: `${makeOutputUrl(name)}?download`, download: name }, name)));
  const directory = `reports/${state.specName.replace(/\.[^.]*$/, "")}`;
  return h("section.exports", h("h2", "Files"), h("p.help", `Saved in ${directory}.`), h("ul.chips", links));
}
