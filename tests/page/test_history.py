import msgspec

from stream_fs.page import History
from stream_fs.page.history import Place
from stream_fs.page.logs import Span
from stream_fs.page.rejections import Rejected
from tests.page.stories import alert, stand, update

WHOLE = Span(10**9)


def versions(history, name="loans"):
    return [msgspec.json.decode(raw)["version"] for raw in history.updates(name, WHOLE).updates]


def sequences(history):
    return [msgspec.json.decode(raw)["sequence"] for raw in history.alerts("loans", WHOLE).alerts]


def test_keeps_the_newest_messages_and_counts_the_rest():
    history = History(max_updates=3)
    for number in range(1, 6):
        history.record(update(version=number))
        history.alert(alert(number, features=(str(number),)))
    assert versions(history) == sequences(history) == [3, 4, 5]
    assert history.updates("loans", WHOLE).omitted == history.alerts("loans", WHOLE).omitted == 2
    assert len(history.summary("loans").raised) == 5


def test_a_busy_dataset_gives_way_before_a_quiet_one():
    history = History(max_bytes=10_000)
    for version in (1, 2):
        history.record(update("quiet", version))
    for version in range(1, 500):
        history.record(update(version=version))
    assert versions(history, "quiet") == [1, 2]
    assert versions(history)[-2:] == [498, 499]
    assert sum(map(len, history.updates("loans", WHOLE).updates)) <= 10_000


def test_the_newest_update_and_report_stay_whatever_the_budget():
    history = History(max_bytes=0)
    for version, reason in enumerate(["changed", "report", "changed"], 1):
        history.record(update(version=version, reason=reason))
    detail = history.detail("loans")
    assert [msgspec.json.decode(raw)["version"] for raw in (detail.update, detail.report)] == [3, 2]


def test_a_name_used_again_after_a_drop_starts_afresh():
    history = History()
    history.record(update(version=1, reason="report"), Place(0, 10))
    history.alert(alert(150), Place(0, 11))
    history.record(update(version=2, features=(), reason="dropped"), Place(1, 12))
    history.alert(alert(200, "cleared"), Place(1, 12.001))
    assert (history.summary("loans").dropped, sequences(history)) == (True, [150, 200])

    stand(history, version=0, sequence=5, rows=5)
    summary = history.summary("loans")
    assert (summary.dropped, summary.version, summary.rows) == (False, 0, 5)
    assert versions(history) == sequences(history) == []

    history.record(update(version=1, sequence=300), Place(2, 13))
    history.alert(alert(400), Place(2, 14))
    assert (versions(history), sequences(history)) == ([1], [400])
    assert msgspec.json.decode(history.detail("loans").report) is None


def test_only_dropped_datasets_are_forgotten():
    history = History(max_dropped=2)
    for name in "abcd":
        history.record(update(name, 1, (), reason="dropped"))
        if name == "a":
            history.record(update("a"))
    assert history.names() == ["a", "c", "d"]


def test_a_flood_of_rejections_is_counted_in_bounded_memory():
    rejected = Rejected(max_names=2)
    rejected.add("loans", "bad cell", "line 1", 0)
    for line in range(1_000):
        rejected.add(f"typo {line}", "x" * 10_000, f"line {line}", 1_000 - line)
    of_all = rejected.answer()
    assert (of_all.total, of_all.counts, len(of_all.rejections)) == (1_001, {"loans": 1, "typo 0": 1}, 100)
    assert (of_all.rejections[-1].where, len(of_all.rejections[-1].cause)) == ("line 0", 500)
    assert [one.cause for one in rejected.answer("loans").rejections] == ["bad cell"]
    assert [bool(rejected.answer(name).notes) for name in (None, "loans", "typo 7")] == [True, False, True]
