import subprocess
import sys

from reckon.failover.presence import Presence

HOLDER = """
from reckon.failover.presence import Presence
own = Presence()
input(own.identity + "\\n")
"""


def test_a_holder_is_gone_only_if_it_was_on_this_machine_and_has_ended():
    own, pipe = Presence(), subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", HOLDER], stdin=pipe, stdout=pipe) as holder:
        identity = holder.stdout.readline().decode().strip()
        assert not own.is_gone(identity)
        holder.kill()
    assert own.is_gone(identity)
    host, _, token = identity.rsplit("_", 2)
    assert not own.is_gone(f"{host}_elsewhere_{token}")
    assert not own.is_gone("somebody")
