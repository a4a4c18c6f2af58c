// Errors and guesses, shown where their keys are edited.

import { h, renderMessage } from "./dom.js";
import { confirmGuesses, listProblems, state } from "./store.js";

export function renderProblem(problem) {
  const isInData = problem.file && problem.file !== state.specName;
  const source = isInData && `${problem.file}${problem.line ? `, line ${problem.line}` : ""}: `;
  return h("p.error", source && h("b", source), renderMessage(problem.message));
}

export const findProblems = (matchesPath) => listProblems().filter((problem) => matchesPath(problem.path ?? []));
export const findGuesses = (matchesPath) => state.spec.guesses.filter((guess) => matchesPath(guess.path));

export function renderGuess(guess, subject) {
  const label = `Confirm the guess for ${guess.path.at(-1)}`;
  return h(
    "p.guess",
    h("span", h("b", subject ? `Guess (${subject}): ` : "Guess: "), renderMessage(guess.text)),
    h("button.link", { "aria-label": label, onclick: () => confirmGuesses([guess.path]) }, "Confirm"),
  );
}

/** Return the errors and guesses whose key path satisfies `matchesPath`. */
export function renderNotices(matchesPath) {
  return [findProblems(matchesPath).map(renderProblem), findGuesses(matchesPath).map((guess) => renderGuess(guess))];
}
