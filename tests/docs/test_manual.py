"""The manual's links lead somewhere, its tables are current, and its examples run."""

import ast
import re
import shlex
from pathlib import Path

import pytest

from handtracker.detectors.scene import scene_path
from scripts import manual
from tests.support.monitor import PRESS, taught_scene, write_config
from tests.support.programs import run_python

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def strings():
    """Every string in the code."""
    found = set()
    for folder in ("handtracker", "gui", "scripts"):
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    found.add(node.value)
    return "\n".join(found)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []


def test_the_flags_in_the_manual_exist(strings):
    ours = set(re.findall(r"^--[\w-]+$", strings, re.MULTILINE)) | {"--help"}
    for page in PAGES:
        assert set(re.findall(r"`(--[\w-]+)", prose(page))) <= ours, page.name


def test_the_tables_are_current():
    texts = {page.name: page.read_text("utf-8") for page in PAGES}
    stale = [name for name, text in texts.items() if manual.current(text) != text]
    assert stale == [], "run python scripts/manual.py"


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize(
    ("pages", "config"),
    [
        ("press.md journal.md", "press.toml"),
        ("cobot.md", "cell.toml"),
        ("cameras.md", "cell.toml"),
        ("alert.md", "lamp.toml"),
        ("sources.md", None),
        ("hardware.md", None),
        ("commands.md", None),
    ],
)
def test_the_commands_run(tmp_path, pages, config):
    if config:
        (tmp_path / config).write_text(blocks(pages.split()[0], "toml")[0])
    lines = "".join(block for page in pages.split() for block in blocks(page, "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines]
    assert commands
    for program, command, *arguments in commands:
        if command == "prove":  # it needs a person, and has a test of its own
            continue
        arguments += ["--seconds", "1"] * (command == "monitor")
        result = run_python("-m", program, command, *arguments, cwd=tmp_path)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", ["python-api.md", "sources.md", "migration.md"])
def test_the_programs_run(tmp_path, page):
    config = write_config(tmp_path, '[camera]\nsource = "sim:bench"\n' + PRESS, taught=False)
    taught_scene().save(scene_path(config.rename(tmp_path / "press.toml")))
    result = run_python("-c", "\n".join(blocks(page, "python")), cwd=tmp_path)
    assert blocks(page, "python") and result.returncode == 0, result.stderr
