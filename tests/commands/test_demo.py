"""The manual shows what the demo prints. `python -m tests.commands.test_demo` rewrites it."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.manual.pages import DOCS, ROOT, blocks

README = ROOT / "README.md"
PAGE = DOCS / "getting-started.md"
SHOWN = re.compile(r"(?<=```console\n\$ reckon demo\n).*?(?=```)", re.DOTALL)


def steady(text):
    """A digest covers its writers' ids, which are random."""
    return re.sub(r"\b[0-9a-f]{64}\b", "...", text)


@pytest.mark.slow
def test_the_demo_prints_what_the_manual_shows_in_place_of_an_earlier_one(reckon, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("reckon.demo_story.JOBS", ())
        reckon("demo")
    assert Path("reckon-demo.db").exists()
    ran = reckon("demo")
    assert ran.code == 0
    assert "it matches the record" in ran.out
    assert steady(ran.out) == SHOWN.search(PAGE.read_text())[0], __doc__


def test_the_readme_quotes_the_demo():
    [quoted] = blocks(README, "console")
    shown = SHOWN.search(PAGE.read_text())[0]
    assert [line for line in quoted.splitlines() if line.removesuffix(" ...") not in shown] == []


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "reckon", "demo"]
        printed = subprocess.check_output(command, cwd=folder, text=True)
    PAGE.write_text(SHOWN.sub(lambda _: steady(printed), PAGE.read_text()))
