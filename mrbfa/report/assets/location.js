// The URL fragment, "#/kind/name?key=value": a route, and the state of tables and controls.

const PANEL_KEY_PREFIX = "panel.";

const makeRoute = (...segments) => "#/" + segments.map(encodeURIComponent).join("/");

function parseFragment(fragment = location.hash) {
  const [route, query] = fragment.split(/\?(.*)/s);
  // Unlike decodeURIComponent, URLSearchParams accepts a truncated escape.
  const decode = (text) => new URLSearchParams(`s=${text.replace(/[+&]/g, encodeURIComponent)}`).get("s");
  return { route, segments: route.split("/").slice(1).map(decode), parameters: new URLSearchParams(query) };
}

function makeUrl(route, parameters) {
  const fragment = parameters.size ? `${route || "#"}?${parameters}` : route.replace(/^#$/, "");
  return location.href.split("#")[0] + fragment;
}

const getParameter = (key) => parseFragment().parameters.get(key) ?? "";

/** Store `value` under `key` in the current history entry. An empty `value` removes the key. */
function setParameter(key, value) {
  const { route, parameters } = parseFragment();
  if (value) parameters.set(key, value);
  else parameters.delete(key);
  history.replaceState(history.state, "", makeUrl(route, parameters));
}

function replaceRoute(route) {
  history.replaceState(history.state, "", makeUrl(route, parseFragment().parameters));
}

/** Keep the open state of `details` in the URL under `key`. Return a function that restores it. */
function bindDetails(details, key) {
  const restore = () => (details.open = Boolean(getParameter(key)));
  details.addEventListener("toggle", () => details.isConnected && setParameter(key, details.open && "open"));
  restore();
  return restore;
}
