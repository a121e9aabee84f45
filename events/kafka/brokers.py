"""Single requests to a Kafka cluster, on the caller's thread and within a deadline.

kafka-python supplies the protocol, TLS and SASL. Its producer and consumer are left out: they
buffer, prefetch and hand over between threads, where the log wants one record stored, or the
records at one offset, now. Nor does it need their idempotence, since readers drop repeats.
"""

import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from kafka import errors
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.protocol.metadata import MetadataRequest

from reckon.events.errors import Denied, LogError, Unavailable
from reckon.events.kafka.access import Location

T = TypeVar("T")
Message = Any  # kafka-python makes its classes from Kafka's schemas as it is imported.

# At DEBUG it prints records and credentials, and its warnings repeat the errors raised here.
logging.getLogger("kafka").setLevel(logging.CRITICAL)

LARGEST_ANSWER_BYTES = 2**27
CONNECT_MS = 3_000
SLICE_MS = 100
RETRY_S = 0.1
_RIGHTS = {"write to": "Write", "create": "Create", "check": "DescribeConfigs", "prune": "Delete"}


def check(error_code: int, message: str | None = None) -> None:
    if error_code:
        raise errors.for_code(error_code)(message) if message else errors.for_code(error_code)


class Brokers:
    def __init__(
        self, location: Location, options: Mapping[str, object], patience_s: Callable[[], float]
    ) -> None:
        """`patience_s` is asked again and again, so that a signal can cut a wait short."""
        self._location = location
        self._options = options
        self._patience_s = patience_s
        self._began_s = 0.0
        self._answered = False
        self._network = NetworkSelector()
        self._links: dict[str, KafkaConnectionManager] = {}
        self._addresses = list(location.brokers)  # The first is asked for metadata.
        self._leaders: dict[str, str] = {}

    def close(self) -> None:
        for link in self._links.values():
            link.close()
        self._network.close()

    def persist(self, action: str, attempt: Callable[[], T], tries: float = math.inf) -> T:
        """Repeat `attempt`, which makes the requests, through elections and restarts."""
        failure = f"cannot {action} the log {self._location}"
        self._began_s = time.monotonic()
        while True:
            try:
                return attempt()
            except errors.AuthorizationError as error:
                needed = f"{_RIGHTS.get(action, 'Read')} on the topics {self._location.topic('*')}"
                raise Denied(f"{failure}: the account needs {needed} ({error})") from error
            except errors.KafkaError as error:
                if not _passing(error):
                    raise LogError(f"{failure}: {error}") from error
                if not (tries := tries - 1) or self._out_of_patience():
                    raise Unavailable(f"{failure}: {error}{self._hint(error)}") from error
                self._leaders.clear()
            time.sleep(RETRY_S)

    def metadata(self, topics: Sequence[str] | None) -> Message:
        """Of these topics, or of all. Asking creates none."""
        named = topics and [MetadataRequest.MetadataRequestTopic(name=name) for name in topics]
        request = MetadataRequest(topics=named, allow_auto_topic_creation=False, min_version=4)
        answer = self.ask_any(request)
        self._addresses += {*addresses(answer).values()} - {*self._addresses}
        return answer

    def ask_any(self, request: Message) -> Message:
        try:
            return self.ask(self._addresses[0], request)
        except errors.KafkaError:
            self._addresses.append(self._addresses.pop(0))
            raise

    def ask_leader(self, topic: str, request: Message) -> Message:
        if topic not in self._leaders:
            answer = self.metadata([topic])
            check(answer.topics[0].error_code, topic)
            leader = min(answer.topics[0].partitions, key=lambda p: p.partition_index).leader_id
            if leader not in addresses(answer):
                raise errors.LeaderNotAvailableError(topic)
            self._leaders[topic] = addresses(answer)[leader]
        return self.ask(self._leaders[topic], request)

    def knows(self, topic: str) -> bool:
        return topic in self._leaders

    def ask(self, address: str, request: Message) -> Message:
        if address not in self._links:
            self._links[address] = KafkaConnectionManager(
                self._network,
                bootstrap_servers=address,
                client_id="reckon",
                receive_message_max_bytes=LARGEST_ANSWER_BYTES,
                **self._options,
            )
        answer = self._network.call_soon_with_future(_exchange, self._links[address], request)
        while not answer.is_done:
            self._network.poll(SLICE_MS, answer)
            if self._out_of_patience():
                break
        if answer.succeeded():
            self._answered = True
            return answer.value
        cause = answer.exception or errors.KafkaConnectionError(f"{address} does not answer")
        self._links.pop(address).close()
        raise cause if isinstance(cause, errors.KafkaError) else errors.KafkaConnectionError(cause)

    def _hint(self, error: Exception) -> str:
        """A listener of another protocol only hangs up. So does one that refuses a password, and
        kafka-python loses its reason if both arrive together."""
        hung_up = "socket disconnected" in str(error) or "Handshake failed" in str(error)
        protocol = self._options["security_protocol"]
        if not hung_up or self._answered:
            return ""
        account = " If so, check the user name and password." if "SASL" in str(protocol) else ""
        return f"; does that listener speak {protocol}?{account}"

    def _out_of_patience(self) -> bool:
        return time.monotonic() - self._began_s > self._patience_s()


def addresses(metadata: Message) -> dict[int, str]:
    return {
        each.node_id: f"[{each.host}]:{each.port}"
        if ":" in each.host
        else f"{each.host}:{each.port}"
        for each in metadata.brokers
    }


async def _exchange(link: KafkaConnectionManager, request: Message) -> Message:
    node = link.cluster.bootstrap_brokers()[0].node_id
    connection = link.get_connection(node, CONNECT_MS, refresh_metadata_on_err=False)
    await connection
    return await connection.send_request(request)


def _passing(error: Exception) -> bool:
    """A certificate that is not trusted comes as a failed connection, but will not mend."""
    retriable = isinstance(error, errors.RetriableError)
    return retriable and "CERTIFICATE_VERIFY_FAILED" not in str(error)
