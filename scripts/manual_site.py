"""MkDocs hooks that make a site of the manual, which also reads well as plain files.

They add the README as the home page, the Python reference, and the files that pages link to.
"""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

import handtracker

ROOT = Path(__file__).parents[1]
TOP_FILES = {"README.md": "index.md", "CHANGELOG.md": "CHANGELOG.md"}
LINK_OUT_OF_DOCS = re.compile(r"\]\(\.\./([^)#]+)")


def on_files(files: Files, config: Any) -> Files:
    """Add the pages and files that do not lie in docs/."""
    pages = {"reference.md": _reference()}
    for name, page in TOP_FILES.items():
        # Make their links relative to docs/, like those of every other page.
        text = re.sub(r"\]\((?!https?:|#)", "](../", (ROOT / name).read_text("utf-8"))
        pages[page] = text.replace("](../docs/", "](")
    for page, text in pages.items():
        files.append(File.generated(config, page, content=text))
    texts = (page.content_string for page in files.documentation_pages())
    for name in {name for text in texts for name in LINK_OUT_OF_DOCS.findall(text)}:
        if name not in TOP_FILES and (ROOT / name).is_file():
            files.append(File.generated(config, _on_site(name), abs_src_path=str(ROOT / name)))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Point the links that lead out of docs/ at the copies on the site."""
    return LINK_OUT_OF_DOCS.sub(lambda link: f"]({_on_site(link[1])}", markdown)


def _on_site(name: str) -> str:
    return TOP_FILES.get(name, f"source/{name}.txt")


def _reference() -> str:
    entries = "".join(f"::: handtracker.{name}\n\n" for name in handtracker.__all__)
    return f"# Python reference\n\n{entries}"
