"""The configuration follows its files, and outlives a bad one."""

import asyncio

from reckon.configuration.reloading import LOOKS_BETWEEN_VETTINGS, Reloader

HEADER = "apiVersion: reckon.dev/v1alpha1\nkind: Configuration\n"


def publish(folder, version, text):
    """As a kubelet updates a ConfigMap's volume."""
    (folder / version).mkdir()
    (folder / version / "config.yaml").write_text(text)
    (folder / "..next").symlink_to(version)
    (folder / "..next").replace(folder / "..data")


def settles(reloader):
    assert not asyncio.run(reloader.look()), "a file that has just changed may be half written"
    return asyncio.run(reloader.look())


def test_a_swapped_link_is_followed_and_a_bad_file_changes_nothing(tmp_path, caplog):
    publish(tmp_path, "..1", f"{HEADER}schedulerNames: [a]")
    (tmp_path / "config.yaml").symlink_to("..data/config.yaml")
    reloader = Reloader([str(tmp_path / "config.yaml")], webhooks=True)
    assert not settles(reloader)

    publish(tmp_path, "..2", f"{HEADER}schedulerNames: 7")
    assert [settles(reloader), settles(reloader)] == [False, False]
    assert (reloader.settings.scheduler_names, reloader.failures) == (("a",), 1)
    assert reloader.failing
    assert "config.yaml:3" in caplog.text

    publish(tmp_path, "..3", f"{HEADER}schedulerNames: [b]")
    assert settles(reloader)
    assert (reloader.settings.scheduler_names, reloader.settings.webhooks) == (("b",), True)
    assert (reloader.reloads, reloader.failing) == (1, False)

    (tmp_path / "config.yaml").unlink()
    assert not settles(reloader)
    assert (reloader.settings.scheduler_names, reloader.failures) == (("b",), 2)


def test_a_change_that_the_cluster_does_not_allow_waits_until_it_does(tmp_path, caplog):
    objections = ["a rival runs", "a rival runs", ""]

    async def vet(old, new):
        assert (old.scheduler_names, new.scheduler_names) == (("a",), ("b",))
        return objections.pop(0)

    publish(tmp_path, "..1", f"{HEADER}schedulerNames: [a]")
    reloader = Reloader([str(tmp_path / "..data/config.yaml")])
    reloader.vet = vet
    publish(tmp_path, "..2", f"{HEADER}schedulerNames: [b]")
    assert not settles(reloader)
    assert (reloader.settings.scheduler_names, reloader.failing) == (("a",), True)

    looks = [asyncio.run(reloader.look()) for _ in range(3 * LOOKS_BETWEEN_VETTINGS)]
    assert looks.count(True) == 1
    assert (reloader.settings.scheduler_names, reloader.failing) == (("b",), False)
    assert caplog.text.count("a rival runs") == reloader.failures == 1
