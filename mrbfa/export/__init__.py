"""Writers for JSON, CSV, Excel and GraphML, and the output directory."""
