"""Builds HTML as a tree of elements, so that no text can turn into markup."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast
from xml.etree.ElementTree import Element, tostring

from handtracker.errors import InputError
from handtracker.files import write_atomically
from handtracker.language import say
from handtracker.wording import Wording

Part = Element | str | None

STYLE = """
body { font: 15px/1.45 "Segoe UI", "Noto Sans", "Noto Sans CJK TC", "Microsoft JhengHei",
  sans-serif; color: #1c222b; max-width: 1080px; margin: 24px auto; padding: 0 16px;
  print-color-adjust: exact; -webkit-print-color-adjust: exact }
h1 { margin: 0; overflow-wrap: anywhere }
h2 { margin: 32px 0 6px; border-bottom: 2px solid #d5dae1; break-after: avoid }
h3 { margin: 10px 0 2px; font-size: 16px }
p { margin: 4px 0 10px } .note, th, figcaption { color: #566270; font-size: 13px }
.mark { background: #e6dcff; border-left: 6px solid #6b46d6; padding: 8px 12px; font-weight: 600 }
.mark.danger { background: #fbd5d6; border-color: #b3151c }
img { display: block; width: 100% } figure { margin: 0 } .written { white-space: pre-wrap }
.signature { margin: 40px 0 16px; border-bottom: 1px solid; break-before: avoid }
@media print { body { margin: 0; font-size: 12px } h2 { margin-top: 14px } }
.cards, .pair { display: flex; flex-wrap: wrap; gap: 10px 20px }
.cards div { flex: 1 1 130px; background: #f1f3f6; border-radius: 6px; padding: 10px 14px }
.cards b { display: block; font-size: 24px; white-space: nowrap }
.pair > * { flex: 1 1 380px; max-width: 640px; margin: 0 }
.scroll { overflow-x: auto } tr, figure { break-inside: avoid }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: 4px 8px; border-bottom: 1px solid #e3e7ec; text-align: left; vertical-align: top }
td { overflow-wrap: anywhere } td:first-child { min-width: 9em }
.figures td + td, .figures th + th { text-align: right; white-space: nowrap }
.hours td + td, .hours th + th { padding: 4px 2px; min-width: 24px; text-align: center;
  font-size: 12px; white-space: nowrap }
.bad { color: #b3151c; font-weight: 600 } .good { color: #0d7038; font-weight: 600 }
svg { display: block; width: 100% } svg.map { display: inline; width: auto; height: 56px }
"""


def tag(name: str, /, *parts: Part, **attributes: object) -> Element:
    """Make an element. In attribute names, `_` becomes `-` and a final one is dropped."""
    named = {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    element = Element(name, named)
    for part in parts:
        if isinstance(part, Element):
            element.append(part)
        elif part:  # wrapped, so that it can be translated later
            element.append(text := Element(cast(str, None)))
            text.text = part
    return element


def note(words: str) -> Element:
    return tag("p", words, class_="note")


def table(head: Sequence[str], rows: Iterable[Sequence[Part]], style: str = "") -> Element:
    """Make a table. Each cell is a text or a finished element."""
    body = (
        tag("tr", *(c if isinstance(c, Element) else tag("td", c) for c in row)) for row in rows
    )
    heading = tag("thead", tag("tr", *(tag("th", words) for words in head)))
    return tag("div", tag("table", heading, tag("tbody", *body), class_=style), class_="scroll")


def bar(share: float, colour: str, *texts: str) -> Element:
    """Make a table cell with a bar behind its figure."""
    end = f"{100 * share:.0f}%"
    style = f"background: linear-gradient(270deg, {colour} {end}, #0000 {end})"
    return tag("td", *texts, style=style)


def save_page(target: Path, title: str, body: Iterable[Part], language: str) -> None:
    """Write a whole page in that language."""
    try:
        write_atomically(target, _document(title, body, language))
    except OSError as error:
        why = error.strerror
        raise InputError(Wording("Cannot save {path}: {why}.", path=target, why=why)) from None


def _document(title: str, body: Iterable[Part], language: str) -> bytes:
    style = Element("style")
    style.text = STYLE
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        style,
    )
    page = tag("html", head, tag("body", *body), lang=language.replace("_", "-"))
    for element in page.iter():
        element.text = element.text and say(element.text, language)
    return f"<!DOCTYPE html>\n{tostring(page, 'unicode', method='html')}\n".encode(errors="replace")
