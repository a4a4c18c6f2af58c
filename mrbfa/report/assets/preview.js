// A slider that shows how a relation's links would change under another alpha or fdr.

/** Add the slider of `relation` to its `section`. Return a function that restores it from the URL. */
function addPreview(relation, section) {
  const { steps, currentStep, misses } = relation.preview, key = `${relation.name}.preview`;
  const selectStep = (step) => {
    setParameter(key, step !== currentStep && steps[step].value);
    render();
  };
  const slider = createElement("input", {
    type: "range",
    max: steps.length - 1,
    "aria-label": `Preview the links of ${relation.name} under another setting`,
    input: () => selectStep(slider.valueAsNumber),
  });
  const setting = createElement("code", {}), status = createElement("p", { role: "status" }), changes = createElement("div", {});
  const resetButton = createButton("End the preview", undefined, () => selectStep(currentStep));
  const label = createElement("label", {}, createElement("b", {}, "Preview"), setting, createElement("span", {}, "stricter", slider, "looser"));
  const container = createElement("div", { class: "preview" }, label, status, changes, resetButton);

  function render() {
    const requestedStep = steps.findIndex(({ value }) => value === getParameter(key));
    const step = requestedStep < 0 ? currentStep : requestedStep, isActive = step !== currentStep;
    slider.value = step;
    setting.textContent = slider.ariaValueText = steps[step].setting;
    status.textContent = isActive ? `Preview only: ${steps[step].outcome}. To adopt it, change the spec and run again.` : "";
    container.classList.toggle("active", isActive);
    resetButton.hidden = !isActive;
    for (const cell of section.querySelectorAll("[data-step]")) {
      const firstStep = Number(cell.dataset.step);
      cell.classList.toggle("added", currentStep < firstStep && firstStep <= step);
      cell.classList.toggle("removed", step < firstStep && firstStep <= currentStep);
    }
    const changedLinks = step > currentStep
      ? misses.filter(([, , firstStep]) => firstStep <= step)
      : relation.links.filter((link) => link.firstStep > step).map((link) => link.factors);
    changes.replaceChildren(...(changedLinks.length ? createChangeTable(changedLinks, step) : []));
  }

  function createChangeTable(factorPairs, step) {
    const count = Math.abs(steps[step].linkCount - steps[currentStep].linkCount);
    const subject = factorPairs.length < count ? `${formatNumber(factorPairs.length)} of the links` : "Links";
    const name = `${subject} that would be ${step > currentStep ? "added" : "removed"}`;
    const rows = factorPairs.map((factors) => ({ cells: relation.ends.map((side, end) => makeFactorCell(side.table, factors[end])) }));
    return new DataTable({ key, name, heading: createHeading(name), headings: relation.tables, rows, initialRowCount: 3 }).elements;
  }

  changes.className = "data-table";
  section.querySelector(".figures").after(container);
  render();
  return render;
}
