"""From files and databases to text cells, through a layout, to a Context."""
