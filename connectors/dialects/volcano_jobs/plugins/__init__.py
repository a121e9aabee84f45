"""The job plugins. To add one, write a `Plugin` and name it here."""

from reckon.connectors.dialects.volcano_jobs.plugins.env import Env
from reckon.connectors.dialects.volcano_jobs.plugins.hcclrank import HcclRank
from reckon.connectors.dialects.volcano_jobs.plugins.mpi import Mpi
from reckon.connectors.dialects.volcano_jobs.plugins.plugin import Plugin
from reckon.connectors.dialects.volcano_jobs.plugins.pytorch import PyTorch
from reckon.connectors.dialects.volcano_jobs.plugins.ray import Ray
from reckon.connectors.dialects.volcano_jobs.plugins.ssh import Ssh
from reckon.connectors.dialects.volcano_jobs.plugins.svc import Svc
from reckon.connectors.dialects.volcano_jobs.plugins.tensorflow import TensorFlow
from reckon.connectors.dialects.volcano_jobs.spec import Job

# In the order in which they shape a pod. A later one sees what an earlier one has added.
PLUGINS: dict[str, type[Plugin]] = {
    "env": Env,
    "svc": Svc,
    "ssh": Ssh,
    "mpi": Mpi,
    "pytorch": PyTorch,
    "tensorflow": TensorFlow,
    "ray": Ray,
    "hcclrank": HcclRank,
}


def plugins_of(job: Job) -> list[Plugin]:
    named = job.spec.plugins
    return [plugin(job, named[name]) for name, plugin in PLUGINS.items() if name in named]
