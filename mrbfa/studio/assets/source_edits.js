// Removing and renaming a table or relation, together with the keys that refer to it.

import { makeSourceRoute } from "./diagram.js";
import { getValue, listEntries, setValues, state, toList } from "./store.js";

export function removeSource(section, name) {
  setValues(
    () => {
      const isRemoved = ([key, relation]) => (section === "tables" ? [relation?.from, relation?.to].includes(name) : key === name);
      const relations = listEntries(getValue(["relations"])).filter(isRemoved).map(([key]) => key);
      const joins = listEntries(getValue(["joins"])).filter(([, members]) => toList(members).some((key) => relations.includes(key)));
      const paths = [...joins.map(([key]) => ["joins", key]), ...relations.map((key) => ["relations", key])];
      return [...paths, ...(section === "tables" ? [[section, name]] : [])].map((path) => [path, null]);
    },
    () => (location.hash = "#/data"),
  );
}

/** Return the paths of the values that may name a member of `section`. */
function listReferences(section) {
  const listKeys = (key) => listEntries(getValue([key])).map(([name]) => [key, name]);
  if (section === "tables") return listKeys("relations").flatMap((path) => [[...path, "from"], [...path, "to"]]);
  const guides = [[], ...listKeys("tables")].map((path) => [...path, "factorize", "by"]);
  const members = listKeys("joins").flatMap((path) => [path, ...toList(getValue(path)).map((_, index) => [...path, index])]);
  return [...guides, ...members];
}

export function renameSource(section, oldName, newName) {
  const makeChanges = () => {
    const entries = listEntries(getValue([section]));
    if (!newName || entries.some(([name]) => name === newName)) {
      state.errors = [{ message: `The name '${newName}' is empty or in use. Choose another.` }];
      return null;
    }
    const renamed = Object.fromEntries(entries.map(([name, source]) => [name === oldName ? newName : name, source]));
    const references = listReferences(section).filter((path) => getValue(path) === oldName);
    return [[[section], renamed], ...references.map((path) => [path, newName])];
  };
  setValues(makeChanges, () => {
    if (location.hash === makeSourceRoute(section, oldName)) location.replace(makeSourceRoute(section, newName));
  });
}
