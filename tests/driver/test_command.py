import subprocess
import sys

import pytest

WITHOUT = "import sys; sys.modules[sys.argv.pop(1)] = None; from reckon.cli import main; main()"


@pytest.mark.parametrize("missing", ["grpc", "google.protobuf"])
def test_without_the_extra_the_command_says_what_to_install(missing):
    command = [sys.executable, "-c", WITHOUT, missing, "driver", "--inventory", "node.yaml"]

    ended = subprocess.run(command, capture_output=True, text=True)

    assert ended.returncode == 2
    assert "pip install 'reckon-scheduler[driver]'" in ended.stderr
    assert "Traceback" not in ended.stderr
