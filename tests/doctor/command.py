"""`reckon doctor`, as a user runs it."""

import json
import subprocess

from tests.cluster.program import COMMAND


def run(*flags):
    done = subprocess.run([*COMMAND, "doctor", *map(str, flags)], capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def doctor(*flags):
    """Its exit code and findings."""
    done = run(*flags, "-o", "json")
    report = json.loads(done.stdout)
    assert report["ok"] == (done.returncode == 0)
    return done.returncode, report["findings"]


def said(findings, check, verdict=None):
    chosen = (f for f in findings if f["check"] == check and verdict in (None, f["verdict"]))
    return "\n".join(f"{each['message']} {each['fix']}" for each in chosen)
