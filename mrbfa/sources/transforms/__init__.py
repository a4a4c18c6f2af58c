"""Row filters and value replacements that apply before a layout."""
