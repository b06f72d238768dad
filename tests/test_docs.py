"""Every example of the manual runs, and shows what the manual says."""

import doctest
import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_page_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start(1))
        if ">>> " not in block[1]:
            exec(compile("\n" * line + block[1], str(page), "exec"), namespace)
            continue
        example = doctest.DocTestParser().get_doctest(block[1], {}, page.name, str(page), line)
        example.globs = namespace
        assert not doctest.DocTestRunner(optionflags=FLAGS).run(example, clear_globs=False).failed


def run_script(name, *arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(ROOT / "docs" / "examples" / name), run_name="__main__")


def test_quickstart_prints_tree_and_accuracy(capsys, monkeypatch):
    run_script("quickstart.py", monkeypatch=monkeypatch)
    printed = capsys.readouterr().out
    assert "petal" in printed
    assert float(re.search(r"accuracy: ([\d.]+)", printed)[1]) > 0.9


def test_manual_images_match_script_output(tmp_path, monkeypatch):
    run_script("pictures.py", tmp_path, monkeypatch=monkeypatch)
    for name in ("labor.svg", "tree.svg", "path.svg"):
        assert (tmp_path / name).read_bytes() == (ROOT / "docs" / "images" / name).read_bytes()
