"""The default method: the subset whose granules best predict each row's label, the row left out."""

from stream_fs.methods.predictive.method import Predictive

__all__ = ["Predictive"]
