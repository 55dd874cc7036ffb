"""Blocks into one page of HTML, in which the data stays text.

The template escapes all that it is given. Should that ever fail, the page's policy still lets no
script run and nothing load.
"""

import re
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape

from motherlode.pipelines.reports.blocks import Picture
from motherlode.pipelines.reports.words import NAME_END, NAME_START
from motherlode.pipelines.writers.printable import printable

_KANA = re.compile("[\u3041-\u30ff]")


def page(job: str, picture: Picture, closing: str, notes: Sequence[str], command: str) -> bytes:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (files(__package__) / name).read_text("utf-8")),
        autoescape=True,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"kind": _kind, "sentence": _sentence, "plain": _plain, "lines": _lines}
    html = templates.get_template("page.html").render(
        job=job,
        picture=picture,
        closing=closing,
        notes=notes,
        command=command,
        version=version("motherlode"),
    )
    if _KANA.search(html):  # or a browser may draw the kanji in their Chinese forms
        html = html.replace("<body>", '<body class="japanese">', 1)
    return f"{html.strip()}\n".encode()


def _visible(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def _kind(block: Any) -> str:
    return type(block).__name__.lower()


def _sentence(text: str) -> Markup:
    """With what `named` made in elements of their own."""
    parts = enumerate(map(printable, re.split(f"[{NAME_START}{NAME_END}]", text)))
    return Markup().join(Markup("<bdi>{}</bdi>").format(p) if n % 2 else p for n, p in parts)


def _plain(text: str) -> str:
    return text.replace(NAME_START, "“").replace(NAME_END, "”")


def _lines(text: str) -> Markup:
    """A passage keeps its line ends."""
    return escape("\n".join(map(printable, text.replace("\r\n", "\n").split("\n"))))
