"""Sphinx's settings for `capelab book`."""

from importlib.resources import files

project = html_title = "capelab"
extensions = ["myst_nb"]

nb_execution_mode = "off"  # the notebooks are shown as they were saved
nb_render_markdown_format = "myst"
nb_code_prompt_show, nb_code_prompt_hide = "Show the code that installs capelab", "Hide it"
myst_heading_anchors = 3
myst_enable_extensions = ["dollarmath"]
myst_dmath_allow_space = myst_dmath_allow_digits = False  # so that two prices are not a formula
highlight_language = "text"
smartquotes = False  # they would turn --out into a dash

html_theme = "furo"
# The site carries its own MathJax, as one file that needs no fonts, so that formulas need no network.
html_static_path = ["book.css", str(files("sphinx-mathjax-offline") / "static" / "mathjax" / "tex-svg.js")]
mathjax_path = "tex-svg.js"
html_css_files = ["book.css"]
html_show_copyright = html_copy_source = html_use_index = False
