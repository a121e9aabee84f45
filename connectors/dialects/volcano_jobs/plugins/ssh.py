"""`ssh`: one key pair for all the pods of a run, so that they can log in to each other."""

from base64 import b64encode

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano_jobs.owned import owned
from reckon.connectors.dialects.volcano_jobs.plugins.flags import Flags
from reckon.connectors.dialects.volcano_jobs.plugins.plugin import (
    Fixture,
    Plugin,
    mount,
)
from reckon.connectors.kinds import SECRET
from reckon.connectors.ssh_keys import KeyPair
from reckon.events.batch import Replica

ROOT_PATH = "/root/.ssh"
_FOLDER = ".ssh"
_FILES = ("id_rsa", "id_rsa.pub", "authorized_keys", "config")


class Ssh(Plugin):
    def configure(self, flags: Flags) -> None:
        self._path = flags.text("ssh-key-file-path", ROOT_PATH)
        self._given = KeyPair(flags.text("ssh-private-key", ""), flags.text("ssh-public-key", ""))
        self._port = flags.port("ssh-port", 22)
        self._secret = f"{self.job.name}-ssh"

    def fixtures(self) -> list[Fixture]:
        lines = ["StrictHostKeyChecking no", "UserKnownHostsFile /dev/null"]
        for task in self.job.spec.tasks:
            for host in self.job.hosts(task):
                alias = host.partition(".")[0]
                lines += [f"Host {alias}", f"  HostName {host}", f"  Port {self._port}"]
        data = {"config": _encoded("\n".join(lines) + "\n")}
        data |= key_files(self._given) if self._given.private else {}
        secret = owned(self.job, SECRET, self._secret, data=data)
        return [Fixture(SECRET, secret, needs_keys=not self._given.private)]

    def shape(self, pod: Json, replica: Replica) -> None:
        source = {
            "secretName": self._secret,
            "items": [{"key": name, "path": f"{_FOLDER}/{name}"} for name in _FILES],
            # Root owns the files, so any other user can read them only if everybody can.
            "defaultMode": 0o600 if self._path == ROOT_PATH else 0o644,
        }
        mount(pod, self._secret, {"secret": source}, mountPath=self._path, subPath=_FOLDER)


def key_files(keys: KeyPair) -> dict[str, str]:
    public = _encoded(keys.public)
    return {"id_rsa": _encoded(keys.private), "id_rsa.pub": public, "authorized_keys": public}


def _encoded(text: str) -> str:
    return b64encode(text.encode()).decode()
