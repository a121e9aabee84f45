"""The servers and kubectl, fetched once from conda-forge into the user's cache folder."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

KUBERNETES_VERSION = "1.34.3"
PACKAGES = (
    "etcd >=3.4",
    f"kubernetes-server =={KUBERNETES_VERSION}",
    f"kubernetes-client =={KUBERNETES_VERSION}",
)


def binary(name: str) -> Path:
    """etcd, kube-apiserver, kube-controller-manager, kube-scheduler, kubelet or kubectl."""
    path = fetch() / name
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing; delete {path.parents[1]} to fetch it again")
    return path


def fetch() -> Path:
    """The folder that holds the programs, filled if need be."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reckon"
    prefix = cache / f"kubernetes-{KUBERNETES_VERSION}"
    # Written last, so an interrupted download is never taken for a whole one.
    complete = prefix / ".complete"
    if not complete.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / "fetch.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print(f"Fetching etcd and Kubernetes into {prefix}", file=sys.stderr)
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_install(prefix, cache / "downloads"))
                complete.touch()
    return prefix / "bin"


async def _install(prefix: Path, downloads: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        PACKAGES,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
