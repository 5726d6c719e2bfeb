"""TLS with client certificates, each kind of login, and the ACLs of the docs, against Apache Kafka."""

import json
import logging
import re
import time
from contextlib import closing
from dataclasses import replace
from uuid import uuid4

import pytest
from kafka import admin as kafka_admin

from stream_fs import Client
from stream_fs.errors import BrokerError
from stream_fs.kafka.connection import PASSWORD_MECHANISMS, Connection
from stream_fs.kafka.topics import ALERTS, DEAD_LETTERS, EVENTS, ensure_topic
from stream_fs.messages.codec import decode_update, encode
from tests.kafka import java
from tests.kafka.brokers import running
from tests.kafka.issuer import AUDIENCE, CLIENT_ID, CLIENT_SECRET, Issuer
from tests.kafka.processes import ROOT, Bridge, Worker, run_command
from tests.kafka.receiver import Receiver
from tests.kafka.secured import MODULES, PASSWORD, SecuredNode, as_variables
from tests.kafka.streams import drifting_events, drifting_log, log_of, outage_events, uninterrupted
from tests.kafka.waiting import wait_until

pytestmark = pytest.mark.slow

REPORT = {"op": "report"}
ROLES = ("worker", "sender", "subscriber", "bridge")
SESSION_SECONDS = 2


@pytest.fixture(scope="module")
def issuer():
    with closing(Issuer()) as serving:
        yield serving


@pytest.fixture(scope="module")
def broker(kafka_jars, issuer, tmp_path_factory):
    """Every session on it is short, so each test here also outlasts their ends."""
    folder = tmp_path_factory.mktemp("secured")
    (folder / "keys.json").write_text(issuer.public_keys())
    keys = (folder / "keys.json").as_uri()
    users = " ".join(f'user_{role}="{PASSWORD}"' for role in ROLES)
    validator = f"{MODULES}.oauthbearer.OAuthBearerValidatorCallbackHandler"
    listener = {
        "ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join([*PASSWORD_MECHANISMS, "OAUTHBEARER"]),
        "connections.max.reauth.ms": SESSION_SECONDS * 1000,
        "plain.sasl.jaas.config": f"{MODULES}.plain.PlainLoginModule required {users};",
        "scram-sha-256.sasl.jaas.config": f"{MODULES}.scram.ScramLoginModule required;",
        "scram-sha-512.sasl.jaas.config": f"{MODULES}.scram.ScramLoginModule required;",
        "oauthbearer.sasl.jaas.config": f"{MODULES}.oauthbearer.OAuthBearerLoginModule required;",
        "oauthbearer.sasl.server.callback.handler.class": validator,
        "sasl.oauthbearer.jwks.endpoint.url": keys,
        "sasl.oauthbearer.expected.audience": AUDIENCE,
        "sasl.oauthbearer.expected.issuer": issuer.url,
        "sasl.oauthbearer.clock.skew.seconds": 0,
    }
    properties = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": f"User:ANONYMOUS;User:{CLIENT_ID}",
    }
    flags = [*java.QUICK_START, f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys}"]
    with running(SecuredNode(folder, listener, properties, flags=flags)) as node:
        with kafka_admin.KafkaAdminClient(bootstrap_servers=node.address) as admin:
            for mechanism in (
                kafka_admin.ScramMechanism.SCRAM_SHA_256,
                kafka_admin.ScramMechanism.SCRAM_SHA_512,
            ):
                admin.alter_user_scram_credentials(
                    [kafka_admin.UserScramCredentialUpsertion(role, mechanism, PASSWORD) for role in ROLES]
                )
        yield node


@pytest.fixture
def secure(broker, connection):
    return Connection(broker.secure_address, connection.prefix, tls_ca=broker.ca, tls_cert=broker.client_cert)


@pytest.fixture
def oauth(issuer):
    issuer.life, issuer.is_down, issuer.grants = 600, False, []
    return {"oauth_token_url": issuer.url, "oauth_client_id": CLIENT_ID, "oauth_client_secret": CLIENT_SECRET}


def variables(secure, **login):
    return as_variables({"tls_ca": secure.tls_ca, "tls_cert": secure.tls_cert, **login})


def as_role(secure, role, mechanism="SCRAM-SHA-512"):
    return variables(secure, sasl_mechanism=mechanism, sasl_username=role, sasl_password=PASSWORD)


def grant_as_documented(cluster, source="none", but=None):
    row = r"^\| (\w+) \| ([\w, ]+) \| (topic|group|transactional id) \| `(.+?)(\*?)` \|$"
    rows = re.findall(row, (ROOT / "docs/security.md").read_text(), re.MULTILINE)
    assert {role for role, *_ in rows} == set(ROLES)
    acls = [
        kafka_admin.ACL(
            f"User:{role}",
            "*",
            kafka_admin.ACLOperation[re.sub(r"\B(?=[A-Z])", "_", operation).upper()],
            kafka_admin.ACLPermissionType.ALLOW,
            kafka_admin.ResourcePattern(
                kafka_admin.ResourceType[kind.replace(" ", "_").upper()],
                name.replace("PREFIX", cluster.connection.prefix).replace("SOURCE", source),
                kafka_admin.ACLResourcePatternType["PREFIXED" if star else "LITERAL"],
            ),
        )
        for role, operations, kind, name, star in rows
        for operation in operations.split(", ")
        if (operation, kind) != but
    ]
    assert not cluster.admin.create_acls(acls)["failed"]


def start_worker(cluster, secure, login, *flags):
    cluster.workers.append(
        Worker(secure, ["--partitions", 2, "--log-level", "debug", *flags], variables=login)
    )
    return cluster.workers[-1]


@pytest.mark.parametrize("mechanism", PASSWORD_MECHANISMS)
def test_each_command_works_with_just_its_documented_acls(cluster, secure, tmp_path, mechanism):
    source = ensure_topic(cluster.admin, f"source-{uuid4().hex}", 1, {}).name
    grant_as_documented(cluster, source)
    worker = start_worker(cluster, secure, as_role(secure, "worker", mechanism)).wait_until_serving()

    events = list(drifting_events(500, 0, {"method": "granularity"}))
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(map(encode, events)))
    sender = as_role(secure, "sender", mechanism)
    run_command("feed", tmp_path / "events.jsonl", "--dataset", "loans", connection=secure, variables=sender)
    cluster.wait_until_processed()
    subscriber = as_role(secure, "subscriber", mechanism)
    lines = run_command("watch", "--json", "--no-follow", connection=secure, variables=subscriber)
    assert list(map(decode_update, lines)) == uninterrupted(log_of("loans", [*events, REPORT]))
    wait_until(lambda: "loans" in worker.get("/api/datasets")[1])

    cluster.write_to(source, [(b"a", json.dumps({"x": 1, "y": 0}).encode()), (b"b", b"junk")])
    flags = [source, "--dataset", "rows", "--format", "rows", "--label", "y"]
    with closing(Bridge(secure, flags, variables=as_role(secure, "bridge", mechanism))) as bridge:
        wait_until(lambda: bridge.assert_running() and worker.metric("rows").get("rows") == 1)
        assert len(cluster.read(DEAD_LETTERS)) == 1
        assert PASSWORD not in bridge.stop().log + worker.stop().log
    # It may leave the group, or the others would wait out its session.
    assert not cluster.admin.describe_groups([cluster.group])[cluster.group]["members"]


@pytest.mark.parametrize(
    ("lacking", "cause"),
    [
        (("DescribeConfigs", "topic"), "needs DescribeConfigs"),
        (("Create", "topic"), "may not create it"),
        (("Read", "group"), "GroupAuthorizationFailed"),
        (("Write", "transactional id"), "TransactionalIdAuthorizationFailed"),
        (("Write", "topic"), "TopicAuthorizationFailed"),
    ],
)
def test_worker_names_the_acl_that_it_lacks(cluster, secure, lacking, cause):
    grant_as_documented(cluster, but=lacking)
    worker = start_worker(cluster, secure, as_role(secure, "worker"))
    assert worker.wait_for_exit() == 1
    assert worker.logged(cause)


def deny_on_alerts(cluster, role, operation):
    topic = kafka_admin.ResourcePattern(kafka_admin.ResourceType.TOPIC, cluster.connection.topic(ALERTS))
    denial = kafka_admin.ACL(
        f"User:{role}", "*", kafka_admin.ACLOperation[operation], kafka_admin.ACLPermissionType.DENY, topic
    )
    assert not cluster.admin.create_acls([denial])["failed"]


def posted(secure):
    with closing(Receiver()) as receiver:
        login = as_role(secure, "subscriber") | {"STREAM_FS_WEBHOOK": receiver.url}
        run_command("watch", "--no-follow", connection=secure, variables=login)
    return {kind for kind, _ in receiver.accepted}


def test_alerts_and_webhooks_work_with_just_their_documented_acls(cluster, secure):
    grant_as_documented(cluster)
    cluster.send(log_of("loans", outage_events()))
    worker = start_worker(cluster, secure, as_role(secure, "worker"))
    cluster.wait_until_processed()
    assert worker.metric("alerts_topic_usable") == {None: 1}
    assert posted(secure) == {"update", "alert"}
    deny_on_alerts(cluster, "subscriber", "READ")
    assert posted(secure) == {"update"}


@pytest.mark.parametrize(
    ("operation", "is_running"), [("ALL", False), ("WRITE", False), ("WRITE", True), ("ALL", True)]
)
def test_updates_flow_without_the_alerts_topic(cluster, secure, operation, is_running):
    grant_as_documented(cluster)
    if not is_running:
        deny_on_alerts(cluster, "worker", operation)
    worker = start_worker(cluster, secure, as_role(secure, "worker")).wait_until_serving()
    if is_running:
        deny_on_alerts(cluster, "worker", operation)
    cluster.send(log_of("loans", [*outage_events(), REPORT]))
    cluster.assert_same_as_run()
    assert worker.logged("an alert cannot be published")[0]["kind"] == "column-missing"
    assert worker.metric("alerts_topic_usable") == {None: 0}
    assert is_running or worker.logged("alerts are not published, but updates are")
    assert not cluster.alerts()


def test_tokens_and_sessions_end_inside_transactions_and_the_issuer_has_an_outage(
    cluster, secure, issuer, oauth
):
    issuer.life = 3
    log = drifting_log(6_000)
    login = variables(
        secure, **oauth, oauth_scope="kafka.read kafka.write", oauth_extensions="logicalCluster=one"
    )
    worker = Worker(
        secure, ["--partitions", 2, "--log-level", "debug"], fault="outlast_sessions", variables=login
    )
    cluster.workers.append(worker.wait_until_serving())
    with Client(replace(secure, **oauth)) as client:
        for start in range(0, len(log), 500):
            issuer.is_down = start == 3_000
            time.sleep(2 * issuer.life if issuer.is_down else 0.5)
            issuer.is_down = False
            for key, value in log[start : start + 500]:
                client.send(value, key.decode())
            client.flush()
    cluster.assert_same_as_run(uninterrupted(log))
    assert len(cluster.read(EVENTS)) == len(log)
    assert worker.logged("a session ended inside a transaction")
    assert ["kafka.read kafka.write"] in [grant.get("scope") for grant in issuer.grants]
    assert CLIENT_SECRET not in worker.stop().log and "eyJ" not in worker.log


def test_one_token_serves_every_connection_and_a_callback_can_replace_the_issuer(
    cluster, secure, issuer, oauth
):
    with Client(replace(secure, **oauth)) as client:
        client.send(REPORT)
    with Client(replace(secure, oauth_token=issuer.sign)) as client:
        client.send(REPORT)
    assert (len(issuer.grants), len(cluster.read(EVENTS))) == (1, 2)


def test_failed_oauth_login_names_its_cause(secure, issuer, oauth):
    for change, cause in [
        (oauth | {"oauth_client_secret": "wrong"}, "refused this client: invalid_client"),
        (oauth | {"oauth_token_url": issuer.url + "s"}, "HTTP 404"),
        (oauth | {"oauth_token_url": "token"}, "no http"),
        ({"oauth_token": lambda: "forged"}, "invalid_token|credentials"),
        ({"oauth_token": lambda: issuer.sign() + "\n"}, "no spaces"),
    ]:
        with pytest.raises(BrokerError, match=cause):
            Client(replace(secure, timeout=2, **change)).send(REPORT)


def test_password_stays_out_of_debug_logs(cluster, secure, caplog):
    grant_as_documented(cluster)
    cluster.create_topics()
    login = replace(secure, sasl_mechanism="SCRAM-SHA-256", sasl_username="sender", sasl_password=PASSWORD)
    caplog.set_level(logging.DEBUG)
    with Client(login) as client:
        client.send(REPORT)
    assert "sasl_plain_password" in caplog.text
    assert PASSWORD not in caplog.text + repr(login) + repr(login.client_options())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sasl_password": "wrong"}, "credentials|Authentication failed"),
        ({"tls_ca": None}, "CERTIFICATE_VERIFY_FAILED"),
        ({"tls_cert": None}, "TLS settings"),
        ({"tls_cert": "absent.pem"}, "cannot load the TLS files"),
    ],
)
def test_failed_login_names_its_cause(secure, change, cause):
    login = {"sasl_username": "sender", "sasl_password": PASSWORD, "timeout": 2} | change
    with pytest.raises(BrokerError, match=cause):
        Client(replace(secure, **login)).send(REPORT)


def test_certificate_must_name_the_host(secure):
    brokers = secure.brokers.replace("127.0.0.1", "localhost")
    with pytest.raises(BrokerError, match="Hostname mismatch"):
        Client(replace(secure, brokers=brokers, timeout=2)).send(REPORT)
