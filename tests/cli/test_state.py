import time

import pytest

from stream_fs.engine.processor import Processor
from stream_fs.files.state import StateFolder
from tests.cli.commands import ENTROPY, adds, as_lines, call, loans, parsed, start, updates

TABLE = ("--label", "y", *ENTROPY)
STATE = ("--state", "state")


def test_a_second_file_adds_and_a_repeated_one_does_not():
    loans(350).head(300).vstack(loans(50, seed=1)).write_csv("more.csv")
    first = updates("run", "loans.csv", *TABLE, *STATE)
    assert updates("run", "loans.csv", *TABLE, *STATE) == first[-1:]
    second = updates("run", "more.csv", "--label", "y", *STATE)
    assert (second[0]["version"], second[-1]["method"]) == (first[-1]["version"] + 1, "entropy")
    assert second[-1]["rows"] == 650
    assert updates("run", "loans.csv", *TABLE, *STATE)[-1]["rows"] == 650


def test_a_log_that_has_grown_is_read_from_where_it_ended(folder):
    content = as_lines(adds(loans(100)))
    (folder / "log.jsonl").write_bytes(content[: len(content) // 2])
    updates("run", "log.jsonl", *ENTROPY, *STATE, status=1)
    (folder / "log.jsonl").write_bytes(content)
    last = updates("run", "log.jsonl", *ENTROPY, *STATE)[-1]
    assert (last["rows"], last["sequence"]) == (100, 1 + 100 + 2)


class Crash(BaseException):
    pass


@pytest.mark.parametrize("is_table", [True, False])
@pytest.mark.parametrize("saves_every", [1, 4, 1_000])
def test_crashes_lose_and_repeat_no_update(folder, monkeypatch, capsysbinary, is_table, saves_every):
    from stream_fs.cli.main import main
    from stream_fs.files.replay import Replay

    frame = loans(900, period=150)
    frame.write_csv("loans.csv")
    (folder / "log.jsonl").write_bytes(as_lines(adds(frame)))
    run = ("run", *(("loans.csv", *TABLE) if is_table else ("log.jsonl", *ENTROPY)), "--window", "60")
    expected = updates(*run)

    steps, crashes, take = iter(range(1, 10**6)), {3, 11, 26}, Replay._take
    step = 0

    def take_or_crash(self, work):
        nonlocal step
        if (step := next(steps)) in crashes:
            raise Crash
        take(self, work)

    monkeypatch.setattr("stream_fs.files.script.STEP_EVENTS", 30)
    monkeypatch.setattr(Replay, "_take", take_or_crash)
    monkeypatch.setattr(StateFolder, "is_save_due", property(lambda _: step % saves_every == 0))
    for _ in crashes:
        with pytest.raises(Crash):
            main([*run, *STATE, "--json"])
    assert parsed(capsysbinary.readouterr().out) + updates(*run, *STATE) == expected


def test_a_killed_run_resumes():
    loans(150_000, period=300).write_csv("loans.csv")
    run = ("run", "loans.csv", *TABLE, "--id", "customer", "--window", "100")
    expected = updates(*run)
    with start(*run, *STATE, "--json") as process:
        # Its output is not read past here, so it cannot reach the end.
        before = [process.stdout.readline() for _ in range(len(expected) // 3)]
        assert "another run is using" in call(*run, *STATE, status=1).stderr
        process.kill()
    after = updates(*run, *STATE)
    assert parsed(b"".join(before)) == expected[: len(before)]
    assert 0 < len(after) < len(expected) and after == expected[-len(after) :]


def test_a_quiet_pipe_is_saved_without_waiting_for_its_end(folder):
    with start("run", "-", *ENTROPY, *STATE) as process:
        process.stdin.write(as_lines(adds(loans(20))))
        process.stdin.flush()
        while not (folder / "state/snapshot").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    assert Processor.load(folder / "state/snapshot")[0].datasets["default"].rows == 20


def test_a_terminated_run_keeps_what_came_through_its_pipe(folder):
    with start("run", "-", *ENTROPY, *STATE, "--json") as process:
        process.stdin.write(as_lines([*adds(loans(5)), {"op": "report"}]))
        process.stdin.flush()
        while b'"report"' not in process.stdout.readline():
            assert process.poll() is None
        process.terminate()
        assert b"Traceback" not in process.stderr.read()
    assert Processor.load(folder / "state/snapshot")[0].datasets["default"].rows == 5


def test_a_damaged_snapshot_stops_the_run_and_is_kept(folder):
    call("run", "loans.csv", *TABLE, *STATE)
    snapshot = folder / "state/snapshot"
    snapshot.write_bytes(damaged := snapshot.read_bytes()[:-9])
    assert "state/snapshot" in call("run", "loans.csv", *TABLE, *STATE, status=1).stderr
    assert snapshot.read_bytes() == damaged


def test_what_a_killed_save_left_is_gone_after_the_next_run(folder):
    call("run", "loans.csv", *TABLE, *STATE)
    for name in (".snapshot.k1ll3d.partial", "printed.new"):
        (folder / "state" / name).write_bytes(b"half")
    call("run", "loans.csv", *TABLE, *STATE)
    assert {path.name for path in (folder / "state").iterdir()} <= {"snapshot", "lock"}
