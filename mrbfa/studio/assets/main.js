// Start-up, routing, the header and the keyboard shortcuts.

import { renderDataView } from "./data_view.js";
import { h, patchChildren, renderSelect } from "./dom.js";
import { renderFilesView, uploadFiles } from "./files_view.js";
import { renderProblem } from "./notices.js";
import { renderResultsView } from "./results_view.js";
import { renderSettingsView } from "./settings_view.js";
import {
  approveServers, callApi, cancelRun, events, isMapping, notify, openSpec, refreshState, refreshWorkspace, reportError,
  schedulePoll, startRun, state, stepHistory,
} from "./store.js";
import { renderYamlEditor, saveTextNow } from "./yaml_editor.js";

const VIEWS = {
  files: ["Files", renderFilesView],
  data: ["Data", renderDataView],
  settings: ["Settings", renderSettingsView],
  results: ["Results", renderResultsView],
};

function parseRoute() {
  const [, view, ...parameters] = location.hash.split("/").map(decodeURIComponent);
  return [!state.spec ? "files" : Object.hasOwn(VIEWS, view ?? "") ? view : "data", parameters];
}

function runSpec() {
  saveTextNow();
  approveServers();
  startRun();
  location.hash = "#/results";
}

function setOption(key, value) {
  state[key] = value;
  notify();
}

function renderHeader(view, showsYaml) {
  const brand = h("b.brand", "mrbfa studio");
  if (!state.spec) return h("header.bar", brand);
  const { spec, workspace } = state;
  const links = Object.entries(VIEWS).map(([name, [title]]) => h("a", { href: `#/${name}`, "aria-current": name === view && "page" }, title));
  const isSaved = state.unsavedText === null && !state.pendingCount;
  const autoRun = h("input", { type: "checkbox", checked: state.autoRun, onchange: (event) => setOption("autoRun", event.target.checked) });
  return h(
    "header.bar",
    brand,
    h("nav", { "aria-label": "Steps" }, links),
    renderSelect({ "aria-label": "Spec file" }, workspace.specs.map((name) => [name, name]), state.specName, openSpec),
    h("span.help", { id: "save-status" }, isSaved ? "Saved" : "Not saved"),
    h("button", { disabled: !spec.canUndo, onclick: () => stepHistory("undo") }, "Undo"),
    h("button", { disabled: !spec.canRedo, onclick: () => stepHistory("redo") }, "Redo"),
    h("button", { "aria-pressed": String(showsYaml), onclick: () => setOption("showYaml", !showsYaml) }, "YAML"),
    h("label.help", autoRun, " Rerun on changes"),
    h("button.primary", { id: "run", onclick: runSpec }, "Run"),
  );
}

function renderProgress() {
  const { status, tasks } = state.run ?? {};
  const bars = status === "running" && (tasks.length ? tasks : [["Running", 0]]).map(([name, fraction]) =>
    h("label", { id: fraction > 0 ? "measured-progress" : "progress" }, name, h("progress", fraction > 0 ? { value: fraction } : {})),
  );
  const cancel = status === "running" && h("button", { onclick: cancelRun }, "Cancel");
  return h("div.progress", { role: "status" }, bars, cancel, status === "cancelled" && h("span", "The run was cancelled."));
}

function renderAlerts() {
  const offline = "The studio has stopped. Start `mrbfa studio` again, and open the address that it prints.";
  const problems = state.isOffline ? [{ message: offline }] : state.errors.slice(0, 5);
  const dismiss = problems.length > 0 && !state.isOffline && h("button", { onclick: () => setOption("errors", []) }, "Dismiss");
  return h("div.alerts", { role: "alert" }, problems.map(renderProblem), dismiss);
}

function renderPage() {
  if (!state.workspace) return patchChildren(document.getElementById("app"), [renderAlerts()]);
  const [view, parameters] = parseRoute();
  const isUnreadable = Boolean(state.spec) && !isMapping(state.spec.data);
  const isYamlNeeded = isUnreadable || state.unsavedText !== null;
  const showsYaml = Boolean(state.spec) && (isYamlNeeded || (state.showYaml ?? ["data", "settings"].includes(view)));
  const content = isUnreadable && view !== "files"
    ? h("div.empty", h("h1", "The YAML has an error"), state.spec.problems.slice(0, 3).map(renderProblem), h("p", "Fix it in the editor, or press Undo."))
    : VIEWS[view][1](parameters);
  const main = h("main", { id: `page-${view}` }, content);
  const panes = h("div.panes", main, showsYaml && renderYamlEditor(parameters));
  patchChildren(document.getElementById("app"), [renderHeader(view, showsYaml), renderProgress(), renderAlerts(), panes]);
}

let isRenderScheduled = false;

function scheduleRender() {
  if (isRenderScheduled) return;
  isRenderScheduled = true;
  queueMicrotask(() => {
    isRenderScheduled = false;
    renderPage();
  });
}

function handleShortcut(event) {
  if (!(event.ctrlKey || event.metaKey) || !state.spec) return;
  const key = event.key.toLowerCase();
  const isInTextField = event.target.matches("textarea, input:not([type])");
  if (key === "enter") {
    if (isInTextField) event.target.blur(); // commits the text before the run starts
    runSpec();
  } else if (key === "s") saveTextNow();
  else if (["z", "y"].includes(key) && !isInTextField) stepHistory(key === "y" || event.shiftKey ? "redo" : "undo");
  else return;
  event.preventDefault();
}

async function loadWorkspace() {
  [state.schema] = await Promise.all([callApi("get_schema"), refreshWorkspace()]);
  if (!state.workspace.specs.includes(state.specName)) state.specName = state.workspace.specs[0] ?? null;
  // The second request lists the data files that the first one revealed.
  if (state.specName) await refreshState().then(refreshState);
}

await loadWorkspace().catch(reportError);
events.addEventListener("change", scheduleRender);
addEventListener("hashchange", scheduleRender);
addEventListener("keydown", handleShortcut);
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  uploadFiles([...event.dataTransfer.files]);
});
addEventListener("beforeunload", (event) => (state.unsavedText !== null || state.pendingCount) && event.preventDefault());
renderPage();
schedulePoll();
