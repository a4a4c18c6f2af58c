// The page's copy of the server's state, and the requests that change it.

const POLL_MILLISECONDS = { running: 60, idle: 700 };

export const state = {
  specName: new URLSearchParams(location.search).get("spec"),
  workspace: null,
  schema: null,
  spec: null, // the revision, text, data, guesses and problems of the saved file
  run: null,
  dataStamp: "",
  pendingCount: 0,
  unsavedText: null, // typed in the YAML editor
  hasConflict: false,
  isOffline: false,
  errors: [],
  autoRun: true,
  showYaml: null,
  approvedServers: new Set(),
};

export const events = new EventTarget();
export const notify = () => events.dispatchEvent(new Event("change"));

export class RequestError extends Error {
  constructor(problems) {
    super(problems[0].message);
    this.problems = problems;
  }
}

export async function sendRequest(url, options) {
  const response = await fetch(url, options).catch(() => null);
  state.isOffline = !response || response.status === 403;
  if (state.isOffline) throw new RequestError([{ code: "offline", message: "The studio has stopped." }]);
  if (!response.headers.get("content-type")?.includes("json")) {
    throw new RequestError([{ message: await response.text() }]);
  }
  const body = await response.json();
  if (!response.ok) throw new RequestError(body.problems);
  return body;
}

export const callApi = (name, body = {}) =>
  sendRequest(`api/${name}`, { method: "POST", body: JSON.stringify({ spec: state.specName ?? "", ...body }) });

export function reportError(error) {
  if (!(error instanceof RequestError)) throw error;
  state.errors = error.problems.filter((problem) => problem.code !== "offline");
  notify();
}

const queries = new Map();

/** Return {value, problems, isLoading} of a request, which is sent again whenever `key` changes. */
export function readQuery(slot, key, name, body) {
  const signature = JSON.stringify([key, body]);
  const previous = queries.get(slot);
  if (previous?.signature === signature) return previous;
  const query = { signature, value: previous?.value, problems: [], isLoading: true };
  queries.set(slot, query);
  callApi(name, body)
    .then(
      (value) => Object.assign(query, { value }),
      (error) => Object.assign(query, { value: null, problems: error.problems }),
    )
    .then(() => {
      query.isLoading = false;
      query.problems = query.problems.filter((problem) => problem.code !== "cancelled");
      notify();
    });
  return query;
}

/** Return the result of reading the data, once the spec itself is valid. */
export function readCheck() {
  if (state.spec.problems.length || listUnapprovedServers().length) return { problems: [] };
  const query = readQuery("check", [state.spec.revision, state.dataStamp], "check_data");
  if (query.isLoading) return { ...query.value, problems: [], isLoading: true };
  return query.value ?? { problems: query.problems };
}

/** Return the errors of the saved spec: in its keys, else in its data, else in its last run. */
export function listProblems() {
  const runProblems = state.run?.revision === state.spec.revision ? state.run.problems : [];
  return [state.spec.problems, readCheck().problems, runProblems].find((list) => list.length) ?? [];
}

export const isMapping = (value) => value?.constructor === Object;
export const startsWith = (path, prefix) => prefix.every((key, index) => String(path?.[index]) === String(key));
export const isSamePath = (path, other) => path?.length === other.length && startsWith(path, other);
export const toList = (value) => (value == null ? [] : Array.isArray(value) ? value : [value]);
export const listEntries = (value) => (isMapping(value) ? Object.entries(value) : []);

export function getValue(path) {
  const getChild = (value, key) => (typeof value === "object" && value && Object.hasOwn(value, key) ? value[key] : undefined);
  return path.reduce(getChild, state.spec.data) ?? undefined;
}

/** Return every value of the spec that stands under one of `keys`, at any depth. */
export function findValues(keys, value = state.spec?.data) {
  if (typeof value !== "object" || !value) return [];
  return Object.entries(value).flatMap(([key, child]) => [...(keys.includes(key) ? [child] : []), ...findValues(keys, child)]);
}

const listLocations = () => findValues(["file", "database"]).filter((value) => typeof value === "string");

/** Return the server addresses that the user has not yet chosen to connect to.
 *
 * Connecting by itself could send a password to a half-typed host.
 */
export function listUnapprovedServers() {
  const isServer = (location) => typeof location === "string" && /^(?!sqlite).*:\/\/|\$\{/s.test(location);
  return findValues(["database"]).filter((location) => isServer(location) && !state.approvedServers.has(location));
}

export function approveServers() {
  for (const location of listUnapprovedServers()) state.approvedServers.add(location);
  notify();
}

// Requests that read or change the revision are sent one at a time, in order.
let queue = Promise.resolve();

function enqueue(task) {
  return (queue = queue.then(task).catch(reportError));
}

/** Queue the edit `name`. `makeBody` is called when it is sent, and so sees all earlier edits. */
export function editSpec(name, makeBody, onSaved) {
  state.pendingCount += 1;
  return enqueue(async () => {
    try {
      const body = makeBody();
      if (!body) return;
      state.spec = await callApi(name, { revision: state.spec.revision, ...body });
      state.errors = [];
      onSaved?.(body);
      const hasRun = !["idle", "cancelled"].includes(state.run.status);
      const canRun = !state.spec.problems.length && !listUnapprovedServers().length;
      if (state.autoRun && hasRun && canRun && name !== "confirm_guesses") startRun();
    } finally {
      state.pendingCount -= 1;
      notify();
    }
  });
}

/** Queue the [path, value] pairs that `makeChanges` returns. A value of null removes the key. */
export function setValues(makeChanges, onSaved) {
  const makeBody = () => {
    const changes = makeChanges();
    return changes && { changes };
  };
  return editSpec("set_values", makeBody, onSaved);
}

export const setValue = (path, value) => setValues(() => [[path, value]]);
export const confirmGuesses = (paths) => editSpec("confirm_guesses", () => ({ paths }));
export const stepHistory = (step) => editSpec("step_history", () => ({ step }));

export function saveText() {
  const makeBody = () => state.unsavedText !== null && !state.hasConflict && { text: state.unsavedText };
  return editSpec("save_text", makeBody, ({ text }) => {
    if (state.unsavedText === text) state.unsavedText = null;
  });
}

export function startRun() {
  return enqueue(async () => {
    state.run = await callApi("start_run");
    notify();
    schedulePoll();
  });
}

export const cancelRun = () => enqueue(() => callApi("cancel_run"));

export function openSpec(name, fragment = "#/data") {
  location.assign(`?spec=${encodeURIComponent(name)}${fragment}`);
  if (name === state.specName) location.reload();
}

export async function refreshWorkspace() {
  const workspace = await callApi("list_files");
  if (JSON.stringify(workspace) === JSON.stringify(state.workspace)) return;
  state.workspace = workspace;
  notify();
}

/** Fetch the run's progress and any edit that was made outside the page. */
export async function refreshState() {
  const summarize = () => JSON.stringify([state.spec?.revision, state.run, state.dataStamp, state.isOffline]);
  const before = summarize();
  const body = { revision: state.spec?.revision, files: listLocations() };
  const { spec, run, dataStamp } = await callApi("get_state", body);
  if (spec && state.unsavedText !== null) state.hasConflict = true;
  Object.assign(state, { spec: spec ?? state.spec, run, dataStamp });
  if (summarize() !== before) notify();
}

let pollTimer;

export function schedulePoll() {
  clearTimeout(pollTimer);
  pollTimer = setTimeout(async () => {
    if (state.specName) await enqueue(refreshState);
    if (!state.specName || location.hash.startsWith("#/files")) await refreshWorkspace().catch(reportError);
    schedulePoll();
  }, POLL_MILLISECONDS[state.run?.status] ?? POLL_MILLISECONDS.idle);
}
