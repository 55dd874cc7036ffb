"""librdkafka's mock cluster, on this machine's loopback, in a process of its own."""

import subprocess
import sys
from contextlib import contextmanager

_CLUSTER = """
import sys, confluent_kafka
holder = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
(broker,) = holder.list_topics(timeout=30).brokers.values()
print(f"{broker.host}:{broker.port}", flush=True)
sys.stdin.read()
"""


@contextmanager
def cluster():
    """Its address, and a function that sends values to a partition of a topic."""
    import confluent_kafka

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _CLUSTER], **pipes, text=True) as process:
        address = process.stdout.readline().strip()
        producer = confluent_kafka.Producer({"bootstrap.servers": address, "log_level": 0})

        def send(topic, values, partition=0):
            for value in values:
                producer.produce(topic, value, partition=partition)
            assert not producer.flush(30)

        yield address, send
