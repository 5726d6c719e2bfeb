import gzip
import json

import msgspec
import pytest

from stream_fs import Dataset
from tests.cli.commands import ENTROPY, adds, as_lines, call, loans, parsed, start, updates

TABLE = ("--label", "y", *ENTROPY)


@pytest.mark.parametrize("step", [7, 8_192])
def test_a_table_runs_as_its_events_would(monkeypatch, step):
    monkeypatch.setattr("stream_fs.files.script.STEP_EVENTS", step)
    frame = loans(600, period=200)
    frame.write_csv("loans.csv")
    configure = {"op": "configure", "settings": {"method": "entropy", "window": 100}}
    expected = Dataset().apply([configure, *adds(frame), {"op": "report"}])
    assert len(expected) > 3
    assert updates("run", "loans.csv", *TABLE, "--window", 100) == json.loads(msgspec.json.encode(expected))


def test_logs_end_with_a_report_for_each_dataset(folder):
    events = [
        *adds(loans(50), dataset="a"),
        *adds(loans(40)),
        *adds(loans(9), dataset="b"),
        {"op": "drop", "dataset": "b"},
    ]
    (folder / "log.jsonl").write_bytes(b"\xef\xbb\xbf" + as_lines(events).replace(b"\n", b"\r\n"))
    (folder / "log.msgpack.gz").write_bytes(gzip.compress(b"".join(map(msgspec.msgpack.encode, events))))
    result = updates("run", "log.jsonl", *ENTROPY)
    closing = [(update["dataset"], update["reason"], update["rows"]) for update in result[-3:]]
    assert closing == [("b", "dropped", 0), ("a", "report", 50), ("default", "report", 40)]
    assert updates("run", "log.msgpack.gz", *ENTROPY) == result


def test_bad_events_are_named_and_change_nothing(folder):
    good = adds(loans(60))
    bad = ["not JSON", "", {"op": "modify", "id": "nobody", "label": 1}, {"op": "explode"}, "[" * 100_000]
    (folder / "good.jsonl").write_bytes(as_lines(good))
    (folder / "bad.jsonl").write_bytes(as_lines([*bad[:2], *good[:30], *bad[2:], *good[30:]]))
    result = call("run", "bad.jsonl", "--json", *ENTROPY, status=1)
    assert parsed(result.stdout) == updates("run", "good.jsonl", *ENTROPY)
    places = [line.split(":")[0] for line in result.stderr.splitlines()]
    assert places == ["line 1", "line 33", "line 34", "line 35", "Error"]


def test_bad_rows_are_named_and_the_rest_applied(folder):
    (folder / "t.csv").write_text('k,a,y\n1,"1\n",x\n2,2\n,3,x\n4,high,x\n5,5,z\n')
    result = call("run", "t.csv", *TABLE, "--id", "k", "--numeric", "a", "--json", status=1)
    assert [line.split(":")[0] for line in result.stderr.splitlines()[:3]] == ["line 4", "line 5", "line 6"]
    assert parsed(result.stdout)[-1]["rows"] == 2


@pytest.mark.parametrize(("tail", "cause"), [(b"\x83\xa2op", "ends inside"), (b"\xc1\x80", "damaged")])
def test_a_damaged_msgpack_log_keeps_what_came_before(folder, tail, cause):
    (folder / "log.msgpack").write_bytes(b"".join(map(msgspec.msgpack.encode, adds(loans(5)))) + tail)
    result = call("run", "log.msgpack", *ENTROPY, "--json", status=1)
    assert "message 6" in result.stderr and cause in result.stderr
    assert parsed(result.stdout)[-1]["rows"] == 5


def test_an_endless_line_is_passed_over(folder, monkeypatch):
    monkeypatch.setattr("stream_fs.files.source.PIECE_BYTES", 100)
    monkeypatch.setattr("stream_fs.files.logs.MAX_MESSAGE_BYTES", 500)
    first, second = adds(loans(2))
    (folder / "log.jsonl").write_bytes(as_lines([first, "x" * 5_000, second, "?"]))
    result = call("run", "log.jsonl", *ENTROPY, "--json", status=1)
    assert "line 2: it is longer" in result.stderr and "line 4" in result.stderr
    assert parsed(result.stdout)[-1]["rows"] == 2


@pytest.mark.parametrize("is_table", [True, False])
def test_a_live_pipe_is_answered_before_it_closes(folder, is_table):
    content = (folder / "loans.csv").read_bytes() if is_table else as_lines(adds(loans()))
    lines = content.splitlines(keepends=True)
    with start("run", "-", "--json", *(TABLE if is_table else ENTROPY)) as process:
        process.stdin.write(b"".join(lines[:12]))
        process.stdin.flush()
        first = process.stdout.readline()
        process.stdin.write(b"".join(lines[12:]))
        process.stdin.close()
        assert parsed(first + process.stdout.read()) == updates("run", "loans.csv", *TABLE)
    assert process.returncode == 0


def test_a_log_is_known_by_its_events_whatever_its_name_or_first_line(folder):
    (folder / "events.log").write_bytes(as_lines(["started, at last", *adds(loans(5))]))
    assert updates("run", "events.log", *ENTROPY, status=1)[-1]["rows"] == 5
    loans().write_ndjson("rows.jsonl")
    assert "--label" in call("run", "rows.jsonl", status=1).stderr


def test_the_report_holds_updates_and_rejections(folder):
    (folder / "log.jsonl").write_bytes(as_lines([*adds(loans(50), dataset="mortgages"), "?"]))
    call("run", "log.jsonl", *ENTROPY, "--report", "page.html", status=1)
    page = (folder / "page.html").read_text("utf-8")
    assert "mortgages" in page and "line 51" in page
    assert "overwrite" in call("run", "log.jsonl", "--report", "log.jsonl", status=1).stderr


def test_the_demo_finds_what_it_planted(folder):
    assert call("demo").stdout.count("The reduct is the planted columns") == 4
    (folder / "demo.jsonl").write_bytes(call("demo", "--events").stdout_bytes)
    assert updates("run", "demo.jsonl") == updates("demo")


def test_a_fault_of_thousands_of_rows_takes_a_few_lines(folder):
    loans(3_000).write_csv("loans.csv")
    with (folder / "loans.csv").open("a") as file:
        file.write("too,short\n")
    lines = call("run", "loans.csv", *TABLE, "--numeric", "customer", status=1).stderr.splitlines()
    assert len(lines) < 12
    assert "and 2,995 more events: column 'customer' is declared numeric, but holds text" in lines
    assert any(line.startswith("line 3002: the row has 2 cells") for line in lines)
