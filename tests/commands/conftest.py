import json
import logging
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from reckon.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def reckon(capsys, monkeypatch, tmp_path):
    """Runs a command line in an empty folder, with the examples beside it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(EXAMPLES)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["reckon", *line.split()])
        monkeypatch.setattr(logging.root, "handlers", [])
        with pytest.raises(SystemExit) as exit:
            main()
        return Ran(exit.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def log(reckon):
    """In `a.db`: the gang `train` runs for an hour, and the Job `sweep` waits for it."""
    assert reckon("simulate examples/gang --log a.db").code == 0
    return Path("a.db")
