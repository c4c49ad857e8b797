"""Reports: sections of text, tables and figures, and the page that holds them."""
