"""The API server puts a Binding's annotations on the pod, and they outlast the scheduler."""

from tests.cluster.seen import bound, why_pending
from tests.lab import eventually
from tests.vgpu.objects import ASSIGNED, CONFIG, card, node, pod


def test_a_pod_is_bound_with_its_card_and_keeps_it_across_a_kill(api, reckon, tmp_path):
    config = tmp_path / "volcano.yaml"
    config.write_text(CONFIG % "")
    api.create_all([node("n", card("GPU-a")), pod("first", number=1, memory=9000, cores=30)])
    run = reckon.start(flags=("--config", config))
    eventually(lambda: bound(api) == {"first": "n"})
    annotations = api.get("Pod", "first")["metadata"]["annotations"]
    assert annotations[ASSIGNED] == "GPU-a,NVIDIA,9000,30:"
    assert annotations["volcano.sh/bind-phase"] == "allocating"

    run.kill()
    api.create(pod("second", number=1, memory_percentage=50))
    reckon.start(flags=("--config", config))
    eventually(lambda: "too little memory left" in (why_pending(api, "second") or ""))
