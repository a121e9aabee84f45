"""The references leave nothing out, and the examples use nothing that is not there."""

import re

import typer
import yaml

from reckon.cli import app
from reckon.events.avro import EVENT_CLASSES
from reckon.events.workloads import Ground
from tests.manual.pages import DOCS, PAGES, ROOT, blocks, first_cells

FLAG = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")


def commands(command=None, path="reckon"):
    """Each command line's first words, with the spellings of each of its flags."""
    command = command or typer.main.get_command(app)
    found = {path: [set(each.opts) for each in command.params if each.opts[0].startswith("-")]}
    for name, below in getattr(command, "commands", {}).items():
        found |= commands(below, f"{path} {name}")
    return found


def command_lines(page):
    """Those of its code blocks. A synopsis may go on in indented lines."""
    for code in blocks(page, "sh", "console", ""):
        joined = re.sub(r"\\?\n +", " ", code)
        yield from re.findall(r"(?:^|^\$ |&& )(reckon .*?)(?= #| &| \| head|$)", joined, re.M)


def meant(line, known):
    """The commands of a line, which in a synopsis may be several: `export jsonl|avro`."""
    _, first, second, *_ = *line.split(), ""
    below = [f"reckon {first} {each}" for each in second.split("|")]
    return below if below[0] in known else [f"reckon {first}"]


def test_every_type_of_event_and_every_ground_is_described_and_no_other():
    described = first_cells(DOCS / "events.md")
    types = {name for name in described if name[0].isupper()}
    assert types == {each.__name__ for each in EVENT_CLASSES}
    assert set(Ground) - described == set()


def test_every_command_and_flag_is_in_the_reference():
    page, known = DOCS / "commands.md", commands()
    shown = {each for line in command_lines(page) for each in meant(line, known)}
    assert {path for path, flags in known.items() if flags} - shown == {"reckon"}
    named = set(FLAG.findall(page.read_text()))
    assert [(path, flag) for path in known for flag in known[path] if not flag & named] == []


def test_every_example_is_a_command_with_flags_that_it_has():
    known, wrong = commands(), []
    for page in PAGES:
        for line in command_lines(page):
            for path in meant(line, known):
                if path not in known or set(FLAG.findall(line)) - set().union(*known[path]):
                    wrong.append(f"{page.name}: {line}")
    assert wrong == []


def test_every_key_of_the_configuration_is_described():
    keys = yaml.safe_load((ROOT / "examples/config.yaml").read_text()).keys()
    described = {name.split(".")[0] for name in first_cells(DOCS / "configuration.md")}
    assert keys - described == {"apiVersion", "kind"}


def test_every_metric_of_reckons_own_is_described():
    source = "".join(file.read_text() for file in (ROOT / "reckon/metrics").glob("*.py"))
    exported = set(re.findall(r'"reckon_(\w+?)(?:_total)?"', source))
    described = {name.removesuffix("_total") for name in first_cells(DOCS / "metrics.md")}
    assert "leader" in exported
    assert exported - described == {"cluster"}  # That one is a label.
