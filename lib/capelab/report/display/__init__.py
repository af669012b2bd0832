"""HTML and Markdown for a notebook or a page."""
