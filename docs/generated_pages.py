"""The MkDocs hook that adds the README, the changelog and the pages of the API reference."""

import ast
from collections import defaultdict
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
PACKAGES = ROOT / "uwasim", ROOT / "modsets", ROOT / "ssl/uwasim_ssl"


def reference_pages(package: Path) -> dict[str, str]:
    """Return a page for each folder or module that defines names in a package's `__init__.pyi`."""
    names = defaultdict(list)
    for line in _parsed(package / "__init__.pyi").body:
        if isinstance(line, ast.ImportFrom) and line.module:
            names[line.module.partition(".")[0]] += [alias.name for alias in line.names]
    pages = {}
    for part, own in names.items():
        source = package / part / "__init__.py"
        summary = ast.get_docstring(_parsed(source if source.exists() else package / f"{part}.py"))
        entries = [f"::: {package.name}.{name}" for name in sorted(own, key=str.lower)]
        paragraphs = [f"# {part}", summary or "", *entries]
        pages[f"api/{package.name}/{part}.md"] = "\n\n".join(paragraphs)
    return pages


def _parsed(path: Path) -> ast.Module:
    return ast.parse(path.read_text(encoding="utf-8"))


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {
        page: (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](")
        for page, source in {"index.md": "README.md", "CHANGELOG.md": "CHANGELOG.md"}.items()
    }
    sections = []
    for package in PACKAGES:
        pages |= (own := reference_pages(package))
        sections.append({package.name: list(own)})
    config.nav.append({"API reference": ["api/index.md", *sections]})
    for page, text in pages.items():
        files.append(File.generated(config, page, content=text))
    return files
