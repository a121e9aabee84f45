"""Every kind of job that can be dispatched."""

from reckon.connectors.dispatch import batch, jobset, kubeflow, volcano

PORTABLES = {
    each.kind.key: each
    for each in (batch.PORTABLE, jobset.PORTABLE, *kubeflow.PORTABLES, volcano.PORTABLE)
}
