// The YAML beside the forms. Typing is saved after a pause.

import { h, renderMessage } from "./dom.js";
import { callApi, listProblems, notify, openSpec, reportError, saveText, state } from "./store.js";

const SAVE_DELAY_MILLISECONDS = 500;
const MAX_PROBLEMS = 20;
let saveTimer;
let previous = { text: null, sourceKey: null };
let changedLine = null;

export function saveTextNow() {
  clearTimeout(saveTimer);
  if (state.unsavedText !== null) saveText();
}

function recordInput(event) {
  state.unsavedText = event.target.value;
  clearTimeout(saveTimer);
  saveTimer = setTimeout(saveTextNow, SAVE_DELAY_MILLISECONDS);
  notify();
}

function selectLine(line) {
  const editor = document.getElementById("yaml");
  const lines = editor.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((offset, text) => offset + text.length + 1, 0);
  editor.focus();
  editor.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  scrollToLine(line);
}

function scrollToLine(line) {
  const editor = document.getElementById("yaml");
  const lineHeight = parseFloat(getComputedStyle(editor).lineHeight);
  const offset = line * lineHeight - editor.scrollTop;
  if (offset < 2 * lineHeight || offset > editor.clientHeight * 0.8) editor.scrollTop = (line - 5) * lineHeight;
}

/** Bring into view the line that a form changed, or else the source that was opened. */
function followForms(text, [section, name]) {
  const sourceKey = JSON.stringify([section, name]);
  let line = sourceKey !== previous.sourceKey && state.spec.sourceLines?.[section]?.[name];
  if (state.unsavedText !== null) changedLine = null;
  else if (previous.text !== null && text !== previous.text && document.activeElement?.id !== "yaml") {
    const oldLines = previous.text.split("\n");
    line = changedLine = text.split("\n").findIndex((content, index) => content !== oldLines[index]) + 1;
  }
  previous = { text, sourceKey };
  if (line) queueMicrotask(() => scrollToLine(line));
}

function discardText() {
  Object.assign(state, { unsavedText: null, hasConflict: false, errors: [] });
  notify();
}

async function saveCopy() {
  const { name } = await callApi("save_copy", { text: state.unsavedText });
  discardText();
  openSpec(name);
}

function renderConflict() {
  return h(
    "div.warning",
    { role: "alert" },
    h("p", `${state.specName} was changed outside this page while you typed. Your text below is not saved.`),
    h("button", { onclick: discardText }, "Discard mine and load the file"),
    h("button", { onclick: () => saveCopy().catch(reportError) }, "Save mine as a new file"),
  );
}

export function renderYamlEditor(sourcePath) {
  const text = state.unsavedText ?? state.spec.text;
  followForms(text, sourcePath);
  const problems = listProblems().filter((problem) => problem.file === state.specName).slice(0, MAX_PROBLEMS);
  const errorLines = new Set(problems.map((problem) => problem.line));
  const numbers = text.split("\n").map((line, index) =>
    h("li", { class: errorLines.has(index + 1) ? "failed" : index + 1 === changedLine ? "changed" : line.includes("# guess") && "guessed" }, index + 1),
  );
  const editor = h("textarea", {
    id: "yaml",
    wrap: "off",
    spellcheck: "false",
    "aria-label": "YAML",
    "aria-invalid": problems.length > 0 && "true",
    "data-controlled": true,
    value: text,
    oninput: recordInput,
    onblur: saveTextNow,
    onscroll: (event) => (event.target.previousSibling.scrollTop = event.target.scrollTop),
  });
  const messages = problems.map(({ line, message }) =>
    h("p.error", line && h("button.link", { onclick: () => selectLine(line) }, `Line ${line}`), " ", renderMessage(message)),
  );
  return h(
    "aside.yaml",
    { "aria-label": "Spec file" },
    state.hasConflict && renderConflict(),
    h("div.editor", h("ol.gutter", { "aria-hidden": "true" }, numbers), editor),
    h("div.messages", { role: "status" }, messages),
  );
}
