"""Fills a section of docs/results.md from a template."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs/results.md"


def write_section(template: str, values: dict[str, Any], **filters: Callable[..., Any]) -> None:
    """Replace the section whose heading is the template's first line."""
    pages = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters |= filters
    text = pages.from_string((HERE / template).read_text()).render(values)
    text = re.sub(r" +$", "", text.strip(), flags=re.MULTILINE)
    before, after = PAGE.read_text().split("\n" + text.partition("\n")[0] + "\n")
    _, heading, rest = after.partition("\n## ")
    PAGE.write_text(f"{before}\n{text}\n{heading}{rest}")
