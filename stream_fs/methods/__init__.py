"""A module or a package for each method, named as `messages/settings.py` names the method."""

from importlib import import_module

from stream_fs.methods.protocol import Method


def method_class(name: str) -> type[Method]:
    """`cross-similarity` is `cross_similarity.CrossSimilarity`. No other method is imported."""
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    return getattr(module, name.title().replace("-", ""))
