"""The `reckon` command, run as a user runs it."""

import subprocess
import sys


def reckon(*arguments, stdin=""):
    command = [sys.executable, "-m", "reckon", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout
