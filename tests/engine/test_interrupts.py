"""Ctrl-C, raised at any line of the package that a call reaches."""

import pickle
import sys
from functools import partial

import pytest

from stream_fs import Dataset, UnsoundError

EVENTS = [
    {"op": "add", "id": row, "values": {"a": row % 2, "b": row % 3, f"new{row // 4}": row}, "label": row % 2}
    for row in range(48)
]


def interrupted(call, line):
    """Whether the call ran long enough to be."""
    left = line

    def trace(frame, kind, _):
        nonlocal left
        if "stream_fs" not in frame.f_globals.get("__name__", ""):
            return None
        left -= kind == "line"
        if left == 0:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


def after(count, method):
    dataset = Dataset(method=method, window=30)
    dataset.apply(EVENTS[:count])
    return dataset


@pytest.mark.parametrize("method", ["predictive", "granularity"])
def test_a_dataset_is_either_sound_or_refuses_all_use(method):
    start, expected, outcomes, line = pickle.dumps(after(24, method)), after(48, method).report(), set(), 1
    while interrupted(partial((dataset := pickle.loads(start)).apply, EVENTS[24:]), line):
        try:
            dataset.status()
        except UnsoundError:
            outcomes.add("refused")
            for use in (dataset.report, dataset.state, dataset.clear, partial(dataset.delete, 1)):
                with pytest.raises(UnsoundError, match="cut short by KeyboardInterrupt"):
                    use()
        else:
            outcomes.add("sound")
            dataset.apply(EVENTS[dataset.sequence :])
            assert dataset.report() == expected
        line += 1 + line // 4
    assert outcomes == {"sound", "refused"}


def test_an_interrupt_between_calls_to_the_table_leaves_it_sound():
    def events():
        yield from EVENTS[:5]
        raise KeyboardInterrupt

    dataset = after(0, "predictive")
    with pytest.raises(KeyboardInterrupt):
        dataset.apply(events())
    dataset.apply(EVENTS)
    assert dataset.rows == 30


def test_a_refusing_dataset_does_not_replace_its_snapshot(tmp_path):
    dataset = after(24, "predictive")
    dataset.save(tmp_path / "state")
    assert interrupted(dataset.report, 20)
    with pytest.raises(UnsoundError):
        dataset.save(tmp_path / "state")
    assert Dataset.load(tmp_path / "state").rows == 24
