import re
import shlex
from importlib import import_module
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from uwasim_cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md"))]
# Other pages' commands need the reader's files, or minutes.
GUIDES = ("docs/modems.md", "docs/datasets.md", "docs/recordings.md")


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def run_commands(block):
    for line in block.splitlines():
        command, _, out = line.partition(" > ")
        result = CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False)
        assert result.exit_code == 0, f"{line}: {result.output}"
        if out:
            Path(out).write_text(result.stdout, encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if "```python" in text_of(page)])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", text_of(page), re.DOTALL):
        if language == "python":
            exec(block, {})
        elif page in GUIDES:
            run_commands(block)


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
            target = (ROOT / page).parent / path if path else ROOT / page
            assert target.is_file(), f"{page}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in headings]
                assert anchor in slugs, f"{page}: {path}#{anchor}"


def test_every_command_is_listed_with_a_function_that_exists():
    rows = re.findall(
        r"^\| `([a-z ]+?)(?: [A-Z[].*?)?` .*`(\w+\.\w+)`", text_of("docs/commands.md"), re.M
    )
    tasks = {f"train {task}" for task in main.commands["train"].list_commands(click.Context(main))}
    assert {command for command, _ in rows} == set(main.commands) - {"train"} | tasks
    for package, name in (function.split(".") for _, function in rows):
        assert callable(getattr(import_module(package), name))
