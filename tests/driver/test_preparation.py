import json
import shutil
from pathlib import Path

import pytest

from reckon.connectors.driver.folders import Folders, occupy
from reckon.connectors.driver.preparation import Preparation, Refusal
from reckon.connectors.input_error import InputError

DRIVER = "gpu.example.com"
INVENTORY = """
    devices:
      - name: gpu
        count: 2
        env: {VISIBLE: $(index), MODEL: a100}
        deviceNodes: [/dev/gpu$(index)]
        mounts: [{hostPath: /opt/gpu, containerPath: /gpu}]
      - name: plain
"""


def result(device, **more):
    return {"request": "gpu", "driver": DRIVER, "pool": "node", "device": device, **more}


def claim(uid, *results, config=()):
    allocation = {"devices": {"results": list(results), "config": list(config)}}
    metadata = {"namespace": "team", "name": f"claim-{uid}", "uid": uid}
    return {"metadata": metadata, "status": {"allocation": allocation}}


def cdi_files(folders):
    return [json.loads(path.read_text()) for path in folders.cdi.iterdir()]


@pytest.fixture
def folders(tmp_path: Path):
    made = Folders(DRIVER, tmp_path, tmp_path / "cdi")
    made.own.mkdir(parents=True)
    made.cdi.mkdir()
    return made


@pytest.fixture
def start(folders, inventory_of):
    return lambda text=INVENTORY: Preparation("node", folders, inventory_of(text))


def test_the_cdi_file_holds_each_devices_edits_until_unprepared(start, folders):
    driver = start()
    foreign = result("nic", driver="nic.example.com")

    prepared = driver.prepare("a", claim("a", result("gpu-0"), foreign, result("gpu-1")))

    [spec] = cdi_files(folders)
    assert prepared.cdi_ids == [f"k8s.{DRIVER}/claim=a-{n}-gpu-{n}" for n in (0, 1)]
    assert (spec["cdiVersion"], spec["kind"]) == ("0.5.0", f"k8s.{DRIVER}/claim")
    assert spec["devices"][1] == {
        "name": "a-1-gpu-1",
        "containerEdits": {
            "env": ["VISIBLE=0,1", "MODEL=a100", "DRA_GPU_1_REQUEST=gpu"],
            "deviceNodes": [{"path": "/dev/gpu1", "hostPath": "/dev/gpu1", "permissions": "rw"}],
            "mounts": [
                {
                    "hostPath": "/opt/gpu",
                    "containerPath": "/gpu",
                    "options": ["ro", "nosuid", "nodev", "bind"],
                }
            ],
        },
    }
    driver.unprepare("a")
    driver.unprepare("a")
    assert cdi_files(folders) == []


def test_parameters_stay_text_and_reach_only_their_request(start, folders):
    text = {"env": {"PATH": "/x"}, "note": "$(index) $HOME\nA=b\0"}
    config = [
        {"opaque": {"driver": DRIVER, "parameters": {"from": "class"}}},
        {"requests": ["gpu"], "opaque": {"driver": DRIVER, "parameters": text}},
        {"requests": ["other"], "opaque": {"driver": DRIVER, "parameters": {"not": "this"}}},
        {"opaque": {"driver": "nic.example.com", "parameters": {"nor": "this"}}},
    ]

    start().prepare("a", claim("a", result("plain", request="gpu/small"), config=config))

    [edits] = [device["containerEdits"] for device in cdi_files(folders)[0]["devices"]]
    env = dict(entry.split("=", 1) for entry in edits.pop("env"))
    assert json.loads(env.pop("DRA_PLAIN_PARAMETERS")) == [{"from": "class"}, text]
    assert (env, edits) == ({"DRA_PLAIN_REQUEST": "gpu/small"}, {})


@pytest.mark.parametrize(
    ("found", "cause"),
    [
        (claim("b", result("gpu-0")), "it was replaced"),
        ({"metadata": {"uid": "a"}, "status": {}}, "no allocated device"),
        (claim("a", result("gpu-0"), result("gpu-9")), "gpu-9 is not in this node's inventory"),
        (claim("a", result("gpu-0", pool="other")), "not on this node"),
    ],
)
def test_a_refused_claim_leaves_nothing(start, folders, found, cause):
    with pytest.raises(Refusal, match=cause):
        start().prepare("a", found)

    assert cdi_files(folders) == []
    assert not folders.checkpoint.exists()


@pytest.mark.parametrize(
    ("first", "second"), [({}, {}), ({"shareID": "1"}, {}), ({}, {"shareID": "2"})]
)
def test_a_held_device_is_refused_across_a_restart_until_released(start, first, second):
    start().prepare("a", claim("a", result("gpu-0", **first)))
    driver, wanting = start(), claim("b", result("gpu-0", **second))

    with pytest.raises(Refusal, match="gpu-0 is held by claim team/claim-a"):
        driver.prepare("b", wanting)
    driver.unprepare("a")
    assert start().prepare("b", wanting).name == "claim-b"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"shareID": "1"}, {"shareID": "2"}),
        ({}, {"adminAccess": True}),
        ({"adminAccess": True}, {}),
    ],
)
def test_shares_and_admin_access_do_not_exclude(start, folders, first, second):
    driver = start()

    driver.prepare("a", claim("a", result("gpu-0", **first)))
    driver.prepare("b", claim("b", result("gpu-0", **second)))

    assert len(cdi_files(folders)) == 2


def test_a_repeat_after_a_reboot_restores_the_file_whatever_the_inventory_says_now(start, folders):
    first = start().prepare("a", claim("a", result("gpu-0")))
    before = cdi_files(folders)
    shutil.rmtree(folders.cdi)
    folders.cdi.mkdir()

    assert start("devices: []").prepare("a", claim("a", result("gpu-0"))) == first
    assert cdi_files(folders) == before


def test_a_claim_allocated_anew_lets_go_of_its_old_device(start):
    driver = start()
    driver.prepare("a", claim("a", result("gpu-0")))

    moved = driver.prepare("a", claim("a", result("gpu-1")))

    assert moved.cdi_ids == [f"k8s.{DRIVER}/claim=a-0-gpu-1"]
    assert driver.prepare("b", claim("b", result("gpu-0"))).name == "claim-b"


def test_without_a_checkpoint_written_no_device_is_given_or_held(start, folders):
    driver = start()
    shutil.rmtree(folders.own)

    with pytest.raises(FileNotFoundError):
        driver.prepare("a", claim("a", result("gpu-0")))

    assert cdi_files(folders) == []
    folders.own.mkdir()
    assert driver.prepare("b", claim("b", result("gpu-0"))).name == "claim-b"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda _: b"", "is damaged"),
        (lambda whole: whole[: len(whole) // 2], "is damaged"),
        (lambda whole: whole.replace(b"gpu-0", b"gpu-1"), "is damaged .*checksum"),
        (lambda whole: whole.replace(b'"format":1', b'"format":2'), "another version"),
    ],
)
def test_a_damaged_checkpoint_stops_the_start(start, folders, damage, cause):
    start().prepare("a", claim("a", result("gpu-0")))
    folders.checkpoint.write_bytes(damage(folders.checkpoint.read_bytes()))

    with pytest.raises(InputError, match=f"checkpoint.json: .*{cause}"):
        start()


def test_a_socket_path_too_long_to_bind_is_explained(tmp_path: Path):
    with (
        pytest.raises(InputError, match="107 bytes"),
        occupy(Folders("a" * 63, tmp_path, tmp_path)),
    ):
        pass
