"""The claims of the DRA example driver's demos, on an inventory like that driver's."""

import yaml

from tests.devices.scene import DRIVER, Scene, device, device_class, gpus, names, pool

NET, CPU = "net.example.com", "cpu.example.com"


def inventory():
    mapped = {"nodeAllocatableResourceMappings": {"cpu": {"capacityKey": f"{CPU}/cpu"}}}
    bandwidth = {"ingressBandwidth": "100G", "egressBandwidth": "100G"}
    return [
        *(device_class(name, f"device.driver == '{name}'") for name in (DRIVER, NET, CPU)),
        pool(gpus(8, shares={"memory": "80Gi", "compute": 100}, model="LATEST-GPU-MODEL")),
        pool([device("nic-0", shares=bandwidth)], driver=NET),
        pool([device("numa-0", shares={f"{CPU}/cpu": 8}, fields=mapped)], driver=CPU),
    ]


def test_each_example_claim_is_allocated_or_refused_with_a_true_reason(shared):
    chosen = {}
    for path in sorted((shared / "examples/dra").rglob("*.yaml")):
        for obj in filter(None, yaml.safe_load_all(path.read_text())):
            if obj["kind"] not in ("ResourceClaim", "ResourceClaimTemplate"):
                continue
            name, spec = obj["metadata"]["name"], obj["spec"].get("spec", obj["spec"])
            metadata = {"name": name, "namespace": "team", "uid": name}
            scene = Scene(*inventory())
            answer = scene.ask({"kind": "ResourceClaim", "metadata": metadata, "spec": spec})
            if path.parent.name == "native-resource-request":
                assert "nodeAllocatableResourceMappings" in answer.text
                continue
            assert names(answer), path
            written = scene.written(answer.claims[0])["status"]["allocation"]["devices"]
            assert len(written.get("config", ())) == len(spec["devices"].get("config", ()))
            chosen[name] = [result["request"] for result in written["results"]]
    assert chosen["prioritized-gpu"] == ["gpu/older-gpu"]
    assert chosen["preferred-gpu"] == ["gpu/latest-gpu"]
    assert len(chosen["multiple-gpus-admin"]) == 8
