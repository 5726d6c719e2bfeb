"""Keeps a kafka-python consumer from going back to a deposed leader.

A broker that is cut off from its controller goes on saying that it leads, and kafka-python believes whichever
broker it asked last. The old leader lacks the newest records, so the consumer takes its position for lost,
and starts again from the oldest record. Kafka's Java client ignores an older leader epoch (KIP-320).
"""

from kafka.cluster import ClusterMetadata
from kafka.protocol.metadata import MetadataResponse


def ignore_deposed_leaders(cluster: ClusterMetadata) -> None:
    """For the metadata of a consumer of one topic. Outdated metadata gives way to the last that was not."""
    update = cluster.update_metadata
    # kafka-python writes into this response any newer leader that a fetch tells of.
    newest: MetadataResponse | None = None

    def update_metadata(response: MetadataResponse) -> None:
        nonlocal newest
        epochs, known = _epochs(response), _epochs(newest) if newest else {}
        if any(epoch < known.get(partition, 0) for partition, epoch in epochs.items()):
            response = newest
        elif epochs:
            newest = response
        update(response)

    cluster.update_metadata = update_metadata


def _epochs(response: MetadataResponse) -> dict[tuple[object, int], int]:
    """By the topic's id, since a topic that is deleted and made again counts its epochs from 0."""
    return {
        (topic.topic_id, partition.partition_index): partition.leader_epoch
        for topic in response.topics
        for partition in topic.partitions
        if topic.topic_id and partition.leader_epoch >= 0
    }
