"""The README shows what the demo prints. `python -m tests.commands.test_demo` rewrites it."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

README = Path(__file__).parents[2] / "README.md"
SHOWN = re.compile(r"(?<=```console\n\$ reckon demo\n).*?(?=```)", re.DOTALL)


def steady(text):
    """A digest covers its writers' ids, which are random."""
    return re.sub(r"\b[0-9a-f]{64}\b", "...", text)


@pytest.mark.slow
def test_the_demo_prints_what_the_readme_shows_in_place_of_an_earlier_one(reckon, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("reckon.demo_story.JOBS", ())
        reckon("demo")
    assert Path("reckon-demo.db").exists()
    ran = reckon("demo")
    assert ran.code == 0
    assert "it matches the record" in ran.out
    assert steady(ran.out) == SHOWN.search(README.read_text())[0], __doc__


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "reckon", "demo"]
        printed = subprocess.check_output(command, cwd=folder, text=True)
    README.write_text(SHOWN.sub(lambda _: steady(printed), README.read_text()))
