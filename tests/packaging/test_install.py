"""However Reckon is built and installed, it is whole, and runs far from its checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from uv import find_uv_bin

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ("events", "projections", "engine", "connectors")
DATA_FILES = ("connectors/sample/data.yaml", "reckon/sample/data.yaml")


def run(*command, cwd):
    # Nothing may lead Python back to the checkout, or git to its repository.
    repository = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", *repository)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def uv(*arguments, cwd):
    return run(find_uv_bin(), *arguments, "--python", sys.executable, cwd=cwd)


@pytest.fixture
def checkout(tmp_path):
    """The working tree as a clone would have it, with some data files besides."""
    copy = tmp_path / "checkout"
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    for name in DATA_FILES:
        (copy / name).parent.mkdir()
        (copy / name).write_text("sample: true\n")
    return copy


def wheel(checkout):
    uv("build", "--wheel", cwd=checkout)
    return next(checkout.glob("dist/*.whl"))


def wheel_from_the_sdist(checkout):
    uv("build", "--sdist", cwd=checkout)
    uv("build", "--wheel", next(checkout.glob("dist/*.tar.gz")), "--out-dir=dist", cwd=checkout)
    return next(checkout.glob("dist/*.whl"))


def wheel_without_symlinks(checkout):
    """Where git cannot make a link, it writes a plain file that holds the target."""
    for layer in LAYERS:
        (checkout / "reckon" / layer).unlink()
        (checkout / "reckon" / layer).write_text(f"../{layer}")
    return wheel(checkout)


def git_url(checkout):
    run("git", "init", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    run("git", *author, "commit", "--no-gpg-sign", "--no-verify", "-m", "Test", cwd=checkout)
    return f"git+{checkout.as_uri()}"


def install(folder, *requirement):
    """A new environment that holds only Reckon and what it declares. Returns its programs."""
    uv("venv", "environment", cwd=folder)
    programs = folder / "environment" / "bin"
    pinned = ("--constraints", ROOT / "requirements.lock", "--python", programs / "python")
    run(find_uv_bin(), "pip", "install", *pinned, *requirement, cwd=folder)
    return programs


def files_under(checkout, folder):
    found = (path for path in (checkout / folder).rglob("*") if path.is_file())
    return {path.relative_to(checkout).as_posix() for path in found}


@pytest.mark.parametrize("build", [wheel, wheel_from_the_sdist, wheel_without_symlinks])
def test_a_wheel_holds_every_file_once_and_nothing_outside_reckon(build, checkout):
    expected = files_under(checkout, "reckon")
    expected |= {f"reckon/{name}" for layer in LAYERS for name in files_under(checkout, layer)}

    with ZipFile(build(checkout)) as built:
        packed = [name for name in built.namelist() if ".dist-info/" not in name]

    assert sorted(packed) == sorted(expected)
    assert "reckon/connectors/sample/data.yaml" in packed


@pytest.mark.parametrize("source", [wheel_from_the_sdist, wheel_without_symlinks, git_url])
@pytest.mark.long
def test_the_demo_runs_once_installed(source, checkout, tmp_path):
    programs = install(tmp_path, source(checkout))
    shutil.rmtree(checkout)

    assert "reckon" in run(programs / "reckon", "demo", cwd=tmp_path)


def test_the_steps_of_the_dockerfile_install_the_locked_versions(checkout, tmp_path):
    """With no image: /opt is a temporary folder, and `python` is this one."""
    text = (checkout / "deploy/Dockerfile").read_text().replace("\\\n", "")
    text = text.replace("/opt/", f"{tmp_path}/opt/")
    _, build, final = (
        [line.split(None, 1) for line in stage.splitlines()[1:] if line[:1].isupper()]
        for stage in text.split("\nFROM ")
    )
    sent = (checkout / ".dockerignore").read_text().split()
    for instruction, rest in build:
        if instruction == "WORKDIR":
            (here := Path(rest)).mkdir(parents=True)
        elif instruction == "COPY":
            *sources, target = rest.split()
            assert {f"!{each}" for each in sources} <= set(sent)
            run("cp", "-a", *sources, here / target, cwd=checkout)
        elif instruction == "RUN":
            run("sh", "-c", f'PATH="{Path(sys.executable).parent}:$PATH"; {rest}', cwd=here)
        else:  # Only the compiling of bytecode is left out, which takes longer than all the rest.
            assert (instruction, rest) == ("ARG", "UV_COMPILE_BYTECODE=1")
    final = dict(final)
    kept = Path(final["COPY"].split()[1])
    for each in {checkout, *kept.parent.iterdir()} - {kept}:
        shutil.rmtree(each)

    [program] = json.loads(final["ENTRYPOINT"])
    assert "reckon" in run("sh", "-c", f"export {final['ENV']}; {program} demo", cwd=tmp_path)
    run(kept / "bin/python", "-c", "import reckon.connectors.driver.run", cwd=tmp_path)
    frozen = run(find_uv_bin(), "pip", "freeze", "--python", kept / "bin/python", cwd=tmp_path)
    [unlocked] = set(frozen.splitlines()) - set((ROOT / "requirements.lock").read_text().split())
    assert unlocked.startswith("reckon-scheduler @")
    assert int(final["USER"].partition(":")[0]) > 0


def test_an_editable_install_imports_the_live_code(checkout, tmp_path):
    programs = install(tmp_path, "--no-deps", "--editable", checkout)
    (checkout / "engine" / "added_later.py").write_text("print('live')")

    imported = run(programs / "python", "-c", "import reckon.engine.added_later", cwd=tmp_path)

    assert imported == "live\n"
    assert not list(programs.parent.glob("lib/*/site-packages/reckon"))
