"""The examples, the docstrings, and the code blocks of the README and the docs run as printed."""

import doctest
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from reference import ROOT

import assortopt as ao
from assortopt.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RECORDS = {"ActionDecision", "Decision", "Market", "Policy", "Result", "Solution"}


@pytest.fixture(autouse=True)
def scratch_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def commands(block):
    """The assortopt commands of a shell block, less the one that measures every figure, which takes minutes."""
    for command in re.split(r"\n|&&", block.replace("\\\n", " ")):
        words = shlex.split(command, comments=True)
        if words and words[0].endswith("assortopt") and "--figures" not in words:
            yield words[1:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "page"}
    for language, block in re.findall(r"^```(python|sh|toml)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "toml":
            Path("block.toml").write_text(block, encoding="utf-8")
            assert ao.solve(ao.read_catalog("examples/catalog.csv", rules="block.toml")).problem.rules
        for arguments in commands(block) if language == "sh" else ():
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda script: script.name)
def test_example(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("name", ao.__all__)
def test_docstring_example(name):
    value = getattr(ao, name)
    is_error = isinstance(value, type) and issubclass(value, Exception)
    docstrings = doctest.DocTestFinder().find(value, name, globs={"ao": ao, "np": np, "pd": pd})
    if not (is_error or name in RECORDS):
        assert any(docstring.examples for docstring in docstrings if docstring.name == name), "it has no example"
    for docstring in docstrings:
        report = []
        doctest.DocTestRunner(verbose=False).run(docstring, out=report.append)
        assert not report, "".join(report)
