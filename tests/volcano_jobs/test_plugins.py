"""What each plugin adds to a job and to its pods."""

import json
import subprocess
from base64 import b64decode

from cryptography.hazmat.primitives import serialization

from reckon.connectors.ssh_keys import fresh_keys
from tests.volcano_jobs.jobs import Story, command, job, task, tell

OWN = {"volcano.sh/job-name": "j", "volcano.sh/job-namespace": "default"}
PAIR = task("master", 1), task("worker", 2)


def files(run):
    data = run.all("Secret")["j-ssh"]["data"]
    return {name: b64decode(text).decode() for name, text in data.items()}


def test_env_gives_every_container_its_index():
    first = {"initContainers": [{"name": "first", "image": "busybox"}]}
    run = tell(job(task(pod=first), plugins={"env": []}))
    assert run.env("j-worker-1") == {"VC_TASK_INDEX": "1", "VK_TASK_INDEX": "1"}
    [init] = run.all("Pod")["j-worker-1"]["spec"]["initContainers"]
    assert init["env"] == run.container("j-worker-1")["env"]
    assert run.job_status["controlledResources"] == {"plugin-env": "env"}


def test_svc_names_the_pods_lists_them_and_fences_them_in():
    run = tell(job(task("a-b"), plugins={"svc": []}))
    assert run.all("ConfigMap")["j-svc"]["data"] == {
        "a_b.host": "j-a-b-0.j\nj-a-b-1.j",
        "VC_A_B_HOSTS": "j-a-b-0.j,j-a-b-1.j",
        "VC_A_B_NUM": "2",
    }
    assert run.all("Service")["j"]["spec"] == {"clusterIP": "None", "selector": OWN}
    fence = run.all("NetworkPolicy")["j"]["spec"]
    assert fence["ingress"] == [{"from": [{"podSelector": {"matchLabels": OWN}}]}]
    spec = run.all("Pod")["j-a-b-1"]["spec"]
    assert (spec["hostname"], spec["subdomain"]) == ("j-a-b-1", "j")
    assert list(run.env("j-a-b-1")) == ["VC_A_B_HOSTS", "VC_A_B_NUM"]
    assert run.container("j-a-b-1")["volumeMounts"] == [
        {"name": "j-svc", "mountPath": "/etc/volcano"}
    ]


def test_svc_takes_its_flags_in_any_of_gos_spellings():
    flags = ["-publish-not-ready-addresses", "--disable-network-policy=1", "--inject-hosts-env=F"]
    run = tell(job(plugins={"svc": flags}))
    assert run.all("Service")["j"]["spec"]["publishNotReadyAddresses"]
    assert not run.all("NetworkPolicy")
    assert not run.env("j-worker-0")


def test_ssh_makes_a_key_pair_for_each_run():
    run = Story(job(plugins={"ssh": ["--ssh-port", "2222"]}), command("RestartJob", "1m"))
    run.new_keys = fresh_keys
    first = files(run.until("30s"))
    key = serialization.load_pem_private_key(first["id_rsa"].encode(), None)
    assert key.key_size == 2048
    assert key.public_key() == serialization.load_ssh_public_key(first["id_rsa.pub"].encode())
    assert first["authorized_keys"] == first["id_rsa.pub"]
    assert first["config"].endswith("Host j-worker-1\n  HostName j-worker-1.j\n  Port 2222\n")
    assert run.all("Pod")["j-worker-0"]["spec"]["volumes"][0]["secret"]["defaultMode"] == 0o600
    assert files(run.until("45s")) == first
    assert files(run.until("2m"))["id_rsa"] != first["id_rsa"]


def test_ssh_takes_the_users_keys_and_folder():
    flags = ["--ssh-private-key=a=b", "--ssh-public-key=c", "--ssh-key-file-path=/home/u/.ssh"]
    run = tell(job(plugins={"ssh": flags}))
    assert (files(run)["id_rsa"], files(run)["authorized_keys"]) == ("a=b", "c")
    [mount] = run.container("j-worker-0")["volumeMounts"]
    assert mount == {"name": "j-ssh", "mountPath": "/home/u/.ssh", "subPath": ".ssh"}
    assert run.all("Pod")["j-worker-0"]["spec"]["volumes"][0]["secret"]["defaultMode"] == 0o644


def test_mpi_tells_the_master_its_workers_and_brings_svc_and_ssh():
    run = tell(job(*PAIR, plugins={"mpi": []}))
    assert run.env("j-master-0")["MPI_HOST"] == "j-worker-0.j,j-worker-1.j"
    assert "MPI_HOST" not in run.env("j-worker-0")
    assert run.container("j-worker-0")["ports"] == [{"name": "mpijob-port", "containerPort": 22}]
    assert set(run.job_status["controlledResources"].values()) == {"mpi", "ssh", "svc"}


def test_pytorch_and_hcclrank_rank_the_pods():
    run = tell(job(*PAIR, plugins={"pytorch": ["--wait-master-enabled"], "hcclrank": []}))
    world = {"MASTER_ADDR": "j-master-0.j", "MASTER_PORT": "23456", "WORLD_SIZE": "3"}
    assert run.env("j-master-0").items() >= (world | {"RANK": "0"}).items()
    assert run.env("j-worker-1").items() >= (world | {"RANK": "2"}).items()
    pods = run.all("Pod")
    assert pods["j-worker-1"]["metadata"]["annotations"]["hccl/rankIndex"] == "2"
    assert "initContainers" not in pods["j-master-0"]["spec"]
    [waiter] = pods["j-worker-1"]["spec"]["initContainers"]
    assert waiter["name"] == "wait-for-master"
    subprocess.run(["sh", "-n"], input=waiter["command"][2], text=True, check=True)  # Syntax only.


def test_pytorch_does_nothing_without_a_master():
    assert "RANK" not in tell(job(plugins={"pytorch": []})).env("j-worker-0")


def test_tensorflow_describes_the_cluster_unless_it_is_one_pod():
    plugins = {"tensorflow": ["--chief=master", "--port=5000"]}
    run = tell(job(*PAIR, plugins=plugins), job(task(replicas=1), name="solo", plugins=plugins))
    workers = ["j-worker-0.j:5000", "j-worker-1.j:5000"]
    assert json.loads(run.env("j-master-0")["TF_CONFIG"]) == {
        "cluster": {"chief": ["j-master-0.j:5000"], "worker": workers},
        "task": {"type": "chief", "index": 0},
    }
    assert "TF_CONFIG" not in run.env("solo-worker-0")


def test_ray_starts_a_head_and_workers():
    flags = ["--head=master", "--headContainer=main", "--workerContainer=main", "--port=7000"]
    run = tell(job(*PAIR, plugins={"ray": flags}))
    assert run.container("j-master-0")["command"][2] == (
        "ray start --head --block --dashboard-host=0.0.0.0 --port=7000 --dashboard-port=8265"
        " --ray-client-server-port=10001"
    )
    joining = "ray start --block --address=j-master-0.j:7000"
    assert run.container("j-worker-0")["command"] == ["sh", "-c", joining]
    ports = {
        each["name"]: each["port"] for each in run.all("Service")["j-head-svc"]["spec"]["ports"]
    }
    assert ports == {"gcs": 7000, "dashboard": 8265, "client-server": 10_001}


def test_what_the_plugins_made_goes_when_the_job_ends():
    run = tell(job(*PAIR, plugins={"mpi": []}), command("TerminateJob", "1m"))
    assert not any(map(run.all, ("Secret", "Service", "ConfigMap", "NetworkPolicy")))
    assert "controlledResources" not in run.job_status
