"""The manual as a site: `sphinx-build docs docs/_build`, after `pip install -e ".[docs]"`."""

import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE / "_site"))

project = "pytest-physverify"
release = tomllib.loads((HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "outside"]
exclude_patterns = ["_build", "_site"]
myst_heading_anchors = 3
smartquotes_action = "D"  # dashes only: the quotes in a docstring are those of Python

# Docstrings mark code with single backticks, as Markdown does.
default_role = "literal"
add_module_names = False
autodoc_default_options = {"members": True}
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"

pygments_style = "sphinx"  # its colour for printed output is dark enough to read
html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["_site/static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False


def drop_pytest_note(app, what, name, obj, options, lines):
    """The packages' docstrings hold a word that is meant for pytest alone."""
    lines[:] = [line for line in lines if line != "PYTEST_DONT_REWRITE"]


def setup(app):
    app.connect("autodoc-process-docstring", drop_pytest_note)
