"""Times the peers that have an environment of their own. Each line of input is `PEER TABLE.npz`."""

import json
import sys
import time

import numpy as np
from frlearn.feature_preprocessors import FRFS
from sklearn.utils._repr_html import estimator

# scikit-rough imports this module by its old name, to draw estimators in a notebook.
sys.modules["sklearn.utils._estimator_html_repr"] = estimator

from skrough.algorithms.reducts import get_approx_reduct_greedy_heuristic  # noqa: E402
from skrough.disorder_measures import entropy  # noqa: E402


def scikit_rough(cells, labels):
    return len(get_approx_reduct_greedy_heuristic(cells, labels, entropy, epsilon=0.0)[0].attrs)


def frfs(cells, labels):
    return int(FRFS()(cells, labels).selection.sum())


for line in sys.stdin:
    peer, path = line.rstrip("\n").split(" ", 1)
    table = dict(np.load(path))
    start = time.perf_counter()
    size = {"scikit-rough": scikit_rough, "frfs": frfs}[peer](**table)
    print(json.dumps([time.perf_counter() - start, size]), flush=True)
