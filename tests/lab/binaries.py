"""The servers and kubectl, fetched once from conda-forge into the user's cache folder."""

import asyncio
import fcntl
import os
import shutil
import sys
from collections.abc import Callable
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


def helm() -> Path:
    return fetch_packages("helm", ("kubernetes-helm >=4.2,<5",)) / "helm"


def fetch(release: str = NEWEST) -> Path:
    """The folder that holds the programs, filled if need be. An older release has only servers."""
    version = RELEASES[release]
    packages = PACKAGES if release == NEWEST else (f"kubernetes-server =={version}",)
    return fetch_packages(f"kubernetes-{version}", packages)


def fetch_packages(name: str, packages: tuple[str, ...]) -> Path:
    def fill(prefix: Path) -> None:
        with (prefix.parent / "fetch.lock").open("w") as lock:  # All share the downloads.
            fcntl.flock(lock, fcntl.LOCK_EX)
            asyncio.run(_install(packages, prefix, prefix.parent / "downloads"))

    return cached(name, fill) / "bin"


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder in the user's cache, which `fill` makes once."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reckon"
    folder = cache / name
    # Written last, so an interrupted download is never taken for a whole one.
    complete = folder / ".complete"
    if not complete.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print(f"Fetching {name} into {folder}", file=sys.stderr)
                shutil.rmtree(folder, ignore_errors=True)
                fill(folder)
                complete.touch()
    return folder


async def _install(packages: tuple[str, ...], prefix: Path, downloads: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
