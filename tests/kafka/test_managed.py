"""Apache Kafka, made to act like MSK Serverless by `Serverless.java`. It does not verify AWS's signature."""

from pathlib import Path

import pytest

from stream_fs import Client
from stream_fs.errors import BrokerError
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.topics import REDUCTS, SNAPSHOTS
from tests.kafka import java
from tests.kafka.brokers import running
from tests.kafka.processes import Worker
from tests.kafka.secured import MODULES, SecuredNode, as_variables
from tests.kafka.streams import drifting_log, uninterrupted

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def broker(kafka_jars, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serverless")
    java.compile_into(folder, Path(__file__).with_name("Serverless.java"))
    listener = {
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "oauthbearer.sasl.jaas.config": f"{MODULES}.oauthbearer.OAuthBearerLoginModule required;",
        "oauthbearer.sasl.server.callback.handler.class": "Serverless",
    }
    policy = {"create.topic.policy.class.name": "Serverless"}
    with running(SecuredNode(folder, listener, policy, classes=folder)) as node:
        yield node


def test_iam_login_and_refused_settings_stop_nothing(broker, cluster, aws_credentials):
    log = drifting_log(2_000)
    where = broker.secure_address, cluster.connection.prefix
    login = {"sasl_mechanism": "AWS_MSK_IAM", "aws_region": "eu-west-1", "tls_ca": broker.ca}
    worker = Worker(Connection(*where), ["--partitions", 2], variables=as_variables(login))
    cluster.workers.append(worker.wait_until_serving())
    with Client(*where[:1], prefix=where[1], **login) as client:
        for key, value in log:
            client.send(value, key.decode())
    worker.stop().start()
    cluster.assert_same_as_run(uninterrupted(log))

    topics = cluster.create_topics()
    assert topics[SNAPSHOTS].own_settings == {"cleanup.policy"}
    assert topics[REDUCTS].own_settings == {"cleanup.policy", "max.message.bytes"}
    with pytest.raises(BrokerError, match=r"invalid_token|credentials"):
        Client(Connection(*where, timeout=2, **login | {"aws_region": "us-east-1"})).send({"op": "report"})
