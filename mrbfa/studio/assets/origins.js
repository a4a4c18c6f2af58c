// Subsets of a source's keys. A request that sends only these is not repeated after other edits.

import { listEntries, state } from "./store.js";

const selectKeys = (source, keys) => Object.fromEntries(listEntries(source).filter(([key]) => keys.includes(key)));

/** Return the keys of `source` that say where its data is. */
export const selectOrigin = (source) => selectKeys(source, state.schema.originKeys);

/** Return the keys of `source` that decide which rows and columns its reader returns. */
export const selectReaderKeys = (source) =>
  selectKeys(source, [...state.schema.originKeys, "layout", "where", ...(source.layout === "baskets" ? ["id"] : [])]);
