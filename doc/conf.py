"""Sphinx settings. The site builds offline, so it links to no other inventory."""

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

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "filename_pattern": r"\.py$",
    "download_all_examples": False,
    "write_computation_times": False,
}

html_theme = "pydata_sphinx_theme"
html_title = "weaksk"
html_show_sourcelink = False
html_theme_options = {"navigation_with_keys": False}
html_sidebars = {"getting_started": [], "architecture": []}
