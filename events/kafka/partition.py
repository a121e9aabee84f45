"""The four requests that a stream makes of its partition. Offsets here are Kafka's, from 0."""

from kafka.protocol.admin import DeleteRecordsRequest
from kafka.protocol.consumer import FetchRequest, ListOffsetsRequest
from kafka.protocol.producer import ProduceRequest
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder

from reckon.events.kafka.brokers import Brokers, check

EARLIEST, LATEST = -2, -1
ALL_IN_SYNC = -1
NOT_A_REPLICA = -1
REPLICATION_MS = 5_000
BY_NAME = 12  # Later versions of Produce and Fetch know a topic only by its id.


def produce(brokers: Brokers, topic: str, value: bytes) -> int:
    batch = MemoryRecordsBuilder(magic=2, compression_type=0, batch_size=1)
    batch.append(timestamp=None, key=None, value=value)
    batch.close()
    form = ProduceRequest.TopicProduceData
    data = form(
        name=topic, partition_data=[form.PartitionProduceData(index=0, records=batch.buffer())]
    )
    request = ProduceRequest(
        acks=ALL_IN_SYNC, timeout_ms=REPLICATION_MS, topic_data=[data], max_version=BY_NAME
    )
    [answer] = brokers.ask_leader(topic, request).responses[0].partition_responses
    check(answer.error_code, f"{len(value)} bytes to the topic {topic}")
    return int(answer.base_offset)


def boundary(brokers: Brokers, topic: str, which: int) -> int:
    """From version 5, a new leader refuses to answer until it knows all that is committed."""
    form = ListOffsetsRequest.ListOffsetsTopic
    asked = form(
        name=topic, partitions=[form.ListOffsetsPartition(partition_index=0, timestamp=which)]
    )
    request = ListOffsetsRequest(replica_id=NOT_A_REPLICA, topics=[asked], min_version=5)
    [answer] = brokers.ask_leader(topic, request).topics[0].partitions
    check(answer.error_code, topic)
    return int(answer.offset)


def fetch(brokers: Brokers, topic: str, start: int, size_bytes: int) -> list[tuple[int, bytes]]:
    """Committed records only, and at once. A first record over `size_bytes` still comes whole."""
    form = FetchRequest.FetchTopic
    place = form.FetchPartition(partition=0, fetch_offset=start, partition_max_bytes=size_bytes)
    asked = form(topic=topic, partitions=[place])
    request = FetchRequest(max_wait_ms=0, min_bytes=0, topics=[asked], max_version=BY_NAME)
    whole = brokers.ask_leader(topic, request)
    check(whole.error_code, topic)
    [answer] = whole.responses[0].partitions
    check(answer.error_code, topic)
    # Kafka's checksums go unchecked: each record has its own, and a stronger one.
    batches, page = MemoryRecords(answer.records or b""), []
    while batch := batches.next_batch():
        page += [(each.offset, bytes(each.value or b"")) for each in batch if each.offset >= start]
    return page


def delete_before(brokers: Brokers, topic: str, offset: int) -> None:
    form = DeleteRecordsRequest.DeleteRecordsTopic
    asked = form(
        name=topic, partitions=[form.DeleteRecordsPartition(partition_index=0, offset=offset)]
    )
    request = DeleteRecordsRequest(topics=[asked], timeout_ms=REPLICATION_MS)
    [answer] = brokers.ask_leader(topic, request).topics[0].partitions
    check(answer.error_code, topic)
