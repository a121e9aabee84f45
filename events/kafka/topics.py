"""Making topics that keep all that they acknowledge, and refusing those that would not."""

import logging
from collections.abc import Iterator, Mapping

from kafka import errors
from kafka.protocol.admin import CreateTopicsRequest, DescribeConfigsRequest

from reckon.events.errors import NotALog
from reckon.events.kafka.brokers import Brokers, addresses, check

logger = logging.getLogger(__name__)

REPLICAS = 3
LARGEST_RECORD_BYTES = 64 * 2**20
CREATE_MS = 10_000
_TOPIC_RESOURCE = 2
REQUIRED = {
    "cleanup.policy": "delete",
    "retention.ms": "-1",
    "retention.bytes": "-1",
    "unclean.leader.election.enable": "false",
}
ADVISED = {
    # Kafka otherwise answers before it syncs, and a power cut could then keep a round in one topic
    # and lose the observations under it in another.
    "flush.messages": "1",
    "max.message.bytes": str(LARGEST_RECORD_BYTES),
}
OTHERS = {
    "segment.bytes": str(2 * LARGEST_RECORD_BYTES),  # Pruning frees whole segments.
    "message.timestamp.type": "LogAppendTime",  # So that no client's clock gets a record refused.
}
# Of a pulse, only the end offset is ever read.
FLEETING = {"cleanup.policy": "delete", "retention.ms": "3600000", "segment.ms": "3600000"}


def create(brokers: Brokers, topic: str, *, fleeting: bool = False) -> None:
    cluster = brokers.metadata([])
    replicas = min(REPLICAS, len(cluster.brokers))
    settings = FLEETING if fleeting else REQUIRED | ADVISED | OTHERS
    settings = settings | {"min.insync.replicas": str(min(2, replicas))}
    form = CreateTopicsRequest.CreatableTopic
    configs = [form.CreatableTopicConfig(name=k, value=v) for k, v in settings.items()]
    wanted = form(name=topic, num_partitions=1, replication_factor=replicas, configs=configs)
    if not (controller := addresses(cluster).get(cluster.controller_id)):
        raise errors.NotControllerError
    request = CreateTopicsRequest(topics=[wanted], timeout_ms=CREATE_MS)
    [answer] = brokers.ask(controller, request).topics
    if answer.error_code != errors.TopicAlreadyExistsError.errno:
        check(answer.error_code, f"creating the topic {topic}: {answer.error_message}")


def vet(brokers: Brokers, topic: str) -> None:
    [found] = brokers.metadata([topic]).topics
    check(found.error_code, topic)
    resource = DescribeConfigsRequest.DescribeConfigsResource(
        resource_type=_TOPIC_RESOURCE, resource_name=topic, configuration_keys=None
    )
    [answer] = brokers.ask_any(DescribeConfigsRequest(resources=[resource])).results
    check(answer.error_code, f"reading the settings of the topic {topic}")
    settings = {each.name: each.value for each in answer.configs}
    replicas = len(found.partitions[0].replica_nodes)
    if faults := list(hazards(settings, len(found.partitions), replicas)):
        raise NotALog(f"the topic {topic} could lose history: {'; '.join(faults)}")
    if settings.get("flush.messages") != "1" and replicas == 1:
        logger.warning("a power cut can damage the topic %s: set flush.messages=1", topic)
    if int(settings.get("max.message.bytes") or 0) < LARGEST_RECORD_BYTES // 8:
        logger.warning("a large round may not fit in the topic %s: raise max.message.bytes", topic)


def hazards(settings: Mapping[str, str], partitions: int, replicas: int) -> Iterator[str]:
    if partitions != 1:
        yield f"it has {partitions} partitions and must have 1"
    for name, value in REQUIRED.items():
        if settings.get(name, value) != value:
            yield f"{name} is {settings[name]} and must be {value}"
    if replicas >= REPLICAS and settings.get("min.insync.replicas") == "1":
        yield "min.insync.replicas is 1 and must be 2 or more"
