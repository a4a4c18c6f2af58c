"""`objective: errors` on bitsets, for tables that are small enough to sweep many times."""
