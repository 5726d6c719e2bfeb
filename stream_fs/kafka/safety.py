"""Sees to it that a topic, whoever made it, keeps what the guarantee rests on."""

from functools import partial

import structlog
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from stream_fs.errors import BrokerError
from stream_fs.kafka.admin import count_brokers, patiently
from stream_fs.kafka.creation import DURABLE_CONFIG, REPLICAS
from stream_fs.kafka.topics import Topic

log = structlog.get_logger()


def make_safe(admin: KafkaAdminClient, topic: Topic, policy: str | None = None) -> None:
    """Overrides an unsafe default of the broker's, but never what an administrator chose for this topic."""
    if not topic.config:
        raise BrokerError(f"cannot check the settings of {topic.name}: this user needs DescribeConfigs on it")
    if policy and (actual := topic.config.get("cleanup.policy", policy)) != policy:
        raise BrokerError(f"{topic.name} has cleanup.policy={actual}, and must have {policy}")
    if topic.replicas < REPLICAS:
        if count_brokers(admin) >= REPLICAS:
            log.warning(
                "a topic has too few replicas to outlast a broker", topic=topic.name, replicas=topic.replicas
            )
        return
    for key in _unsafe_settings(topic):
        if key in topic.own_settings:
            log.warning("a topic is set to lose records when a broker fails", topic=topic.name, setting=key)
        else:
            _set(admin, topic, key)


def _unsafe_settings(topic: Topic) -> list[str]:
    config = DURABLE_CONFIG | topic.config
    risks = {
        "min.insync.replicas": int(config["min.insync.replicas"]) < 2,
        "unclean.leader.election.enable": config["unclean.leader.election.enable"] == "true",
    }
    return [key for key, is_risk in risks.items() if is_risk]


def _set(admin: KafkaAdminClient, topic: Topic, key: str) -> None:
    change = [ConfigResource("TOPIC", topic.name, {key: DURABLE_CONFIG[key]})]
    if (
        patiently(admin, partial(admin.alter_configs, change, raise_on_unknown=False))["topic"][topic.name]
        != "OK"
    ):
        raise BrokerError(
            f"{topic.name} has {key}={topic.config[key]}, so a failing broker could lose its records; "
            f"set it to {DURABLE_CONFIG[key]}, which this user may not"
        )
    log.info("a topic was made safe", topic=topic.name, setting=key, value=DURABLE_CONFIG[key])
