"""Sphinx settings. The site builds offline, so it links to no other inventory."""

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx_gallery.sorting import ExplicitOrder

import weaksk

project = "weaksk"
copyright = "2026, the weaksk developers"
release = weaksk.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]

autodoc_typehints = "none"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "filename_pattern": r"\.py$",
    "within_subsection_order": ExplicitOrder(
        ["quickstart.py", "plot_messy_csv.py", "plot_automatic.py", "*"]
    ),
    "download_all_examples": False,
    "write_computation_times": False,
}

html_theme = "pydata_sphinx_theme"
html_title = "weaksk"
html_show_sourcelink = False
html_theme_options = {"navigation_with_keys": False}
html_sidebars = {"getting_started": [], "architecture": []}
html_math_renderer = "mathml"


def write_mathml(translator, node):
    """Write a formula as MathML, which browsers show without fetching a script."""
    as_block = isinstance(node, nodes.math_block)
    mathml = tex2mathml(node.astext(), as_block=as_block)
    translator.body.append(f"<p>{mathml}</p>" if as_block else mathml)
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
