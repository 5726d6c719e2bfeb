"""Apache Kafka's nodes on loopback, from its jars: one alone, or three brokers and a controller."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.kafka import java
from tests.kafka.waiting import free_port

CLUSTER_ID = "c3RyZWFtLWZzLXRlc3RzLg"


def common_properties(copies):
    """Kafka's defaults, but for its internal topics' size, and for waits that would only slow the tests."""
    return {
        "controller.listener.names": "CONTROLLER",
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT",
        "inter.broker.listener.name": "PLAINTEXT",
        "offsets.topic.replication.factor": copies,
        "offsets.topic.num.partitions": 3,
        "transaction.state.log.replication.factor": copies,
        "transaction.state.log.min.isr": min(copies, 2),
        "transaction.state.log.num.partitions": 3,
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 1_000,
        "log.cleaner.dedupe.buffer.size": 2**23,
        "log.cleaner.backoff.ms": 300,
        "log.cleaner.min.cleanable.ratio": 0.01,
        "log.initial.task.delay.ms": 0,
        "log.retention.check.interval.ms": 500,
    }


class Node(java.Server):
    def __init__(self, properties, **options):
        """The options are those of `java.command`."""
        self._folder = TemporaryDirectory()
        folder = Path(self._folder.name)
        self.data = folder / "data"
        self._file = java.write_properties(folder / "node", properties | {"log.dirs": self.data})
        self._is_formatted, self._classes = False, options.get("classes")
        super().__init__(java.command("kafka.Kafka", self._file, **options), folder / "log", "Server started")

    def launch(self):
        if not self._is_formatted:
            java.run(
                "kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", self._file, classes=self._classes
            )
            self._is_formatted = True
        return super().launch()

    def remove(self):
        self.kill()
        self._folder.cleanup()


class SingleNode(Node):
    """`listeners` gives the security protocol of each further listener, and `addresses` where each is."""

    description = f"Apache Kafka {java.KAFKA_VERSION}, from its jars"

    def __init__(self, properties=None, listeners=None, **options):
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"} | (listeners or {})
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in protocols}
        self.address = self.addresses["PLAINTEXT"]
        own = {
            "node.id": 0,
            "process.roles": "broker,controller",
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "controller.quorum.voters": f"0@{self.addresses['CONTROLLER']}",
        }
        super().__init__(common_properties(1) | own | (properties or {}), **options)


class ThreeBrokers:
    description = f"three brokers of Apache Kafka {java.KAFKA_VERSION}"

    def __init__(self, **options):
        control, *addresses = (f"127.0.0.1:{free_port()}" for _ in range(4))
        # A cluster notices a silent broker in 9 s by default.
        quick = {"broker.session.timeout.ms": 5_000, "broker.heartbeat.interval.ms": 500}
        shared = common_properties(3) | quick | {"controller.quorum.voters": f"9@{control}"}

        def node(number, role, listener):
            return Node(shared | {"node.id": number, "process.roles": role, "listeners": listener}, **options)

        self.address, self.addresses = ",".join(addresses), addresses
        self.controller = node(9, "controller", f"CONTROLLER://{control}")
        #: By their ids.
        self.brokers = [node(n, "broker", f"PLAINTEXT://{address}") for n, address in enumerate(addresses)]

    def start(self, brokers=3):
        for node in [node.launch() for node in (self.controller, *self.brokers[:brokers])]:
            node.wait_until_ready()

    def heal(self):
        for node in (self.controller, *self.brokers):
            node.resume() if node.is_running else node.launch()
        for node in self.brokers:
            node.wait_until_ready()

    def remove(self):
        for node in (self.controller, *self.brokers):
            node.remove()
