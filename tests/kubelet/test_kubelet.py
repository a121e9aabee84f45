"""Runs `scenario.py` in namespaces of its own, where a real kubelet can disturb nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.binaries import NEWEST, fetch

HERE = Path(__file__).parent
PROGRAMS = ("containerd", "ctr", "runc", "busybox", "ip", "unshare", "findmnt")
INSTALL = "apt-get install containerd runc busybox-static iproute2 util-linux"
NAMESPACES = ("unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc", "--kill-child")


@pytest.mark.kubelet
@pytest.mark.parametrize("release", ["1.31", "1.32", NEWEST])  # One for each plugin API.
def test_devices_under_a_real_kubelet(tmp_path: Path, release: str):
    if os.geteuid() != 0:
        pytest.skip("a real kubelet needs root")
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        pytest.skip(f"no {', '.join(missing)}; on Debian: {INSTALL}")
    if subprocess.run([*NAMESPACES, "true"]).returncode:
        pytest.skip("this machine allows no new namespaces")
    fetch()  # There is no network inside.
    fetch(release)
    scenario = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", HERE / "scenario.py"]
    if release != NEWEST:  # The other tests use what they lack.
        scenario += ["-k", "used_again"]
    command = [*NAMESPACES, "sh", HERE / "isolate.sh", tmp_path, *scenario]

    ended = subprocess.run(command, env=os.environ | {"RECKON_RELEASE": release})

    assert ended.returncode == 0, f"the scenario failed; the servers' logs are under {tmp_path}"
