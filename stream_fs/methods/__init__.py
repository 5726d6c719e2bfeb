"""The methods, by name. A new one needs its own module and a line here."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stream_fs.methods.protocol import Method

METHODS = {
    "predictive": "predictive.method:Predictive",
    "granularity": "granularity:Granularity",
    "entropy": "entropy:Entropy",
    "partition-distance": "partition_distance.method:PartitionDistance",
    "cross-similarity": "cross_similarity:CrossSimilarity",
    "multiset": "multiset.method:Multiset",
}


def method_class(name: str) -> "type[Method]":
    module, class_name = METHODS[name].split(":")
    return getattr(import_module(f"{__name__}.{module}"), class_name)
