// The Files view: adding files to the directory, and drafting a spec from some of them.

import { h } from "./dom.js";
import { RequestError, callApi, editSpec, notify, openSpec, refreshWorkspace, reportError, sendRequest, state } from "./store.js";

const selected = new Set();
let activity = "";

async function runActivity(description, task) {
  [activity, state.errors] = [description, []];
  notify();
  await task().catch(reportError);
  activity = "";
  notify();
}

/** Copy the browser's `files` into the directory, and select them. */
export function uploadFiles(files) {
  location.hash = "#/files";
  return runActivity("Copying files…", async () => {
    const problems = [];
    for (const file of files) {
      await uploadFile(file).catch((error) => problems.push(...error.problems));
    }
    await refreshWorkspace();
    if (problems.length) throw new RequestError(problems);
  });
}

async function uploadFile(file) {
  const refuse = (reason) => new RequestError([{ message: `'${file.name}' ${reason}` }]);
  const { maxUploadBytes } = state.workspace;
  if (file.size > maxUploadBytes) {
    throw refuse(`exceeds the upload limit of ${formatSize(maxUploadBytes)}. Copy it into the directory yourself.`);
  }
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw refuse("cannot be read. If it is a directory, add the files in it.");
  });
  const { name } = await sendRequest(`upload?name=${encodeURIComponent(file.name)}`, { method: "PUT", body: file });
  selected.add(name);
}

function formatSize(byteCount) {
  const [unit, factor] = [["GB", 1e9], ["MB", 1e6]].find(([, size]) => byteCount >= size) ?? ["kB", 1e3];
  return `${Math.ceil(byteCount / factor)} ${unit}`;
}

const createSpec = (operation, description) =>
  runActivity(description, async () => {
    const { name, cautions } = await callApi(operation, { files: [...selected] });
    sessionStorage.setItem(`cautions ${name}`, JSON.stringify(cautions));
    openSpec(name);
  });

const addToSpec = () =>
  runActivity("Reading the files…", () =>
    editSpec("add_files", () => ({ files: [...selected] }), () => {
      selected.clear();
      location.hash = "#/data";
    }),
  );

function selectFiles(names, isSelected) {
  for (const name of names) selected[isSelected ? "add" : "delete"](name);
  notify();
}

export function renderFilesView() {
  const { directory, files } = state.workspace;
  const listed = new Set(files.map(([name]) => name));
  const entries = [...files, ...[...selected.difference(listed)].map((name) => [name])];
  const disabled = !selected.size || Boolean(activity);
  const onchange = (event) => {
    uploadFiles([...event.target.files]);
    event.target.value = "";
  };
  const items = entries.map(([name, size]) => {
    const checkbox = h("input", { type: "checkbox", checked: selected.has(name), onchange: (event) => selectFiles([name], event.target.checked) });
    return h("li", h("label.choice", checkbox, name, size !== undefined && h("small", formatSize(size))));
  });
  const areAllSelected = listed.isSubsetOf(selected);
  const toggleAll = h("button.link", { onclick: () => selectFiles(listed, !areAllSelected) }, areAllSelected ? "Select none" : "Select all");
  return [
    h("h1", state.spec ? "Add files" : "Start from your files"),
    h("p", "Give spreadsheets, CSV files or a SQLite database. They stay on this computer."),
    h(
      "label.drop",
      h("b", "Drop files here, or choose files"),
      h("span.help", `They are copied into ${directory}. No file is replaced.`),
      h("input.hidden", { type: "file", multiple: true, onchange }),
    ),
    entries.length > 0 && [h("header.title", h("h2", `Files in ${directory}`), toggleAll), h("ul.files", items)],
    h(
      "p.actions",
      state.spec && h("button.primary", { disabled, onclick: addToSpec }, `Add to ${state.specName}`),
      h("button", { disabled, class: !state.spec && "primary", onclick: () => createSpec("draft_spec", "Reading the files…") }, "Draft a new analysis"),
      h("button", { disabled, onclick: () => createSpec("create_plain_spec", "Saving…") }, "Set up by hand"),
      !state.spec && h("button", { onclick: () => createSpec("copy_example", "Copying…") }, "Try the example (synthetic data)"),
      h("span.help", { role: "status" }, activity),
    ),
  ];
}
