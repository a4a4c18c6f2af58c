// Keeps the page, the panel and the browser's history in step.
//
// The dialog is not modal, because a modal dialog cannot be printed with the page. `inert` and a
// backdrop element do the modal's work.

const SCROLL_SAVE_DELAY_MS = 150;
const PANEL_FACTORIES = new Map([
  ["finding", createFindingPanel],
  ["link", createLinkPanel],
  ["factor", createFactorPanel],
  ["relational-factor", createRelationalFactorPanel],
  ["object", (...segments) => createItemPanel("object", ...segments)],
  ["attribute", (...segments) => createItemPanel("attribute", ...segments)],
  ["search", createSearchPanel],
]);

const dialog = document.querySelector("dialog"), backdrop = document.querySelector(".backdrop");
const pageRestorers = []; // each restores one of the page's controls from the URL
let renderedPageState = "";

function getPageParameters() {
  return new URLSearchParams([...parseFragment().parameters].filter(([key]) => !key.startsWith(PANEL_KEY_PREFIX)));
}

function saveScrollPosition() {
  history.replaceState({ ...history.state, scroll: { page: scrollY, panel: dialog.scrollTop } }, "");
}

/** Add a history entry for `fragment`, which keeps the state of the page's own tables. */
function navigate(fragment) {
  const { route, parameters } = parseFragment(fragment), merged = getPageParameters();
  renderedPageState = String(merged);
  parameters.forEach((value, key) => merged.set(key, value));
  saveScrollPosition();
  history.pushState({ isNested: dialog.open }, "", makeUrl(route, merged));
  renderRoute();
}

function renderRoute() {
  const { route, segments: [kind, ...segments] } = parseFragment(), scroll = history.state?.scroll;
  // Rendering a table again would take the focus from the link that opened a panel.
  if (renderedPageState !== String(getPageParameters())) pageRestorers.forEach((restore) => restore());
  if (PANEL_FACTORIES.has(kind)) openPanel(PANEL_FACTORIES.get(kind)(...segments));
  else closePanel();
  for (const line of document.querySelectorAll(".flow")) line.classList.toggle("selected", line.dataset.route === route);
  dialog.scrollTop = scroll?.panel ?? 0;
  if (scroll) scrollTo(0, scroll.page);
  else if (!dialog.open) document.getElementById(route.slice(1))?.scrollIntoView();
  saveScrollPosition();
}

function setPageInert(isInert) {
  for (const element of document.querySelectorAll("main, .site-header")) element.inert = isInert;
  backdrop.hidden = !isInert;
}

function openPanel({ kind, title, body, field }) {
  const heading = createElement("h2", { id: "panel-title", tabindex: -1 }, title);
  const toolbar = createElement(
    "div",
    { class: "panel-toolbar" },
    createElement("span", { class: "overline" }, kind),
    history.state?.isNested && createButton("Back", undefined, () => history.back()),
    createButton("Close", undefined, () => navigate("")),
  );
  dialog.replaceChildren(toolbar, createElement("article", {}, heading, body));
  if (!dialog.open) dialog.show();
  setPageInert(true);
  (field ?? heading).focus({ preventScroll: true });
  field?.setSelectionRange(field.value.length, field.value.length);
}

function closePanel() {
  setPageInert(false);
  dialog.close();
  dialog.replaceChildren();
}

function startRouter() {
  history.scrollRestoration = "manual";
  document.addEventListener("click", (event) => {
    const target = event.target.closest("a[href^='#'], [data-route]");
    if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    // Dragging over a figure's text selects it, and also ends in a click.
    if (target.dataset.route && !getSelection().isCollapsed && getSelection().containsNode(target, true)) return;
    navigate(target.dataset.route ?? target.getAttribute("href"));
  });
  backdrop.addEventListener("click", () => navigate(""));
  document.addEventListener("keydown", (event) => event.key === "Escape" && dialog.open && navigate(""));
  let timer;
  const scheduleSave = () => {
    clearTimeout(timer);
    timer = setTimeout(saveScrollPosition, SCROLL_SAVE_DELAY_MS);
  };
  document.addEventListener("scroll", scheduleSave, { capture: true });
  addEventListener("popstate", () => {
    renderedPageState = null;
    renderRoute();
  });
  renderedPageState = String(getPageParameters());
  renderRoute();
}
