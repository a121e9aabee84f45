"""The servers and kubectl, fetched once from conda-forge into the user's cache folder."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

RELEASES = {
    "1.29": "1.29.4",
    "1.30": "1.30.3",
    "1.31": "1.31.4",
    "1.32": "1.32.3",
    "1.33": "1.33.4",
    "1.34": "1.34.3",
}
NEWEST = "1.34"
KUBERNETES_VERSION = RELEASES[NEWEST]
PACKAGES = (
    "etcd >=3.4",
    f"kubernetes-server =={KUBERNETES_VERSION}",
    f"kubernetes-client =={KUBERNETES_VERSION}",
)


def binary(name: str, release: str = NEWEST) -> Path:
    """etcd, kube-apiserver, kube-controller-manager, kube-scheduler, kubelet or kubectl."""
    path = fetch(release) / name
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing; delete {path.parents[1]} to fetch it again")
    return path


def fetch(release: str = NEWEST) -> Path:
    """The folder that holds the programs, filled if need be. An older release has only servers."""
    version = RELEASES[release]
    packages = PACKAGES if release == NEWEST else (f"kubernetes-server =={version}",)
    return fetch_packages(f"kubernetes-{version}", packages)


def fetch_packages(name: str, packages: tuple[str, ...]) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reckon"
    prefix = cache / name
    # Written last, so an interrupted download is never taken for a whole one.
    complete = prefix / ".complete"
    if not complete.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / "fetch.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print(f"Fetching {', '.join(packages)} into {prefix}", file=sys.stderr)
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_install(packages, prefix, cache / "downloads"))
                complete.touch()
    return prefix / "bin"


async def _install(packages: tuple[str, ...], prefix: Path, downloads: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
