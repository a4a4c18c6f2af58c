"""The JSON behind the page's search, panels and preview. assets/model.js reads it."""
