"""The manual as a site, for `make site`. Its sources start at the top of the clone, so links work there and here."""

from distperm.version import VERSION

CONTENTS = {
    "Start": "docs/tutorial docs/study docs/report docs/comparison",
    "Analyses": "docs/cis docs/trans docs/explain docs/outliers docs/subtypes docs/enrich docs/combine",
    "Reference": "docs/inputs docs/options docs/outputs docs/api",
    "Methods and evidence": "docs/methods docs/cis-methods docs/validation docs/performance",
    "Running at scale": "docs/clusters docs/slurm docs/kubernetes",
    "The project": "CHANGELOG CONTRIBUTING docs/architecture",
}

project, release = "distperm", VERSION
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs", "docs/*.md"]
exclude_patterns = [".*"]
extensions = ["myst_parser"]
myst_heading_anchors = 3
smartquotes = False  # It would turn an option's -- into a dash.

html_theme = "furo"  # It takes no font or script from the network.
html_title = f"distperm {VERSION}"
html_show_copyright = html_copy_source = html_use_index = False


def _add_contents(_app, page, source):
    """Give the first page the sidebar's contents, which plain Markdown cannot hold."""
    if page == root_doc:
        for caption, pages in CONTENTS.items():
            source[0] += "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", *pages.split(), "```", ""])


def setup(app):
    app.connect("source-read", _add_contents)
