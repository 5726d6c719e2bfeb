"""ALTER TABLE, and the values that a connector's settings disguise."""

import pytest

from tests.debezium.traffic import POSTGRESQL, Traffic
from tests.kafka.waiting import wait_until

pytestmark = pytest.mark.slow


def test_a_renamed_label_stops_the_bridge_until_it_is_named(pipeline, postgresql):
    line, run = pipeline(postgresql), postgresql.run
    run("CREATE TABLE t (id integer PRIMARY KEY, x integer, y integer)")
    run("INSERT INTO t SELECT n, n % 3, n % 2 FROM generate_series(1, 20) n")
    line.follow()
    line.assert_holds()
    run("ALTER TABLE t RENAME y TO outcome")
    run("UPDATE t SET outcome = 5 WHERE id > 10")
    assert "if it is now 'outcome'" in line.wait_for_refusal()
    line.start_bridge("--label", "outcome", "--label-was", "y")
    line.assert_holds("SELECT id, x, outcome AS y FROM t")


def test_a_renamed_key_column_keeps_the_ids(pipeline, postgresql):
    line, run = pipeline(postgresql, partitions=1), postgresql.run
    run("CREATE TABLE t (a integer, b integer, x integer, y integer, PRIMARY KEY (a, b))")
    run("INSERT INTO t VALUES (1, 2, 0, 0), (2, 1, 1, 0), (3, 4, 2, 0)")
    line.follow()
    line.assert_holds(select := "SELECT x, y FROM t")
    run("ALTER TABLE t RENAME a TO z")
    run("DELETE FROM t WHERE x = 0")
    run("UPDATE t SET y = 1 WHERE x = 2")
    line.assert_holds(select)


def test_flattened_changes_with_a_dropped_column(pipeline, postgresql):
    flatten = {"transforms": "flat", "transforms.flat.type": "io.debezium.transforms.ExtractNewRecordState"}
    line = pipeline(postgresql, config=flatten | {"transforms.flat.replace.null.with.default": "false"})
    traffic = Traffic(postgresql, POSTGRESQL, has_schemas=True, seed=0)
    traffic.run(50)
    line.follow()
    traffic.run(100)
    line.assert_holds(traffic.select)
    postgresql.run("ALTER TABLE t DROP COLUMN small")
    del traffic.columns["small"]
    traffic.run(100)
    line.assert_holds(traffic.select)


def test_columns_whose_nulls_connect_would_replace_are_named(pipeline, postgresql):
    line, run = (
        pipeline(postgresql, config={"value.converter.replace.null.with.default": "true"}),
        postgresql.run,
    )
    run("CREATE TABLE t (id serial PRIMARY KEY, n integer NOT NULL DEFAULT 1, x text, y text DEFAULT 'open')")
    run("INSERT INTO t (y) VALUES (NULL)")
    line.follow()
    line.assert_holds("SELECT id, n, x, 'open' AS y FROM t")
    wait_until(lambda: "a NULL in 'y' arrives as the column's default" in line.bridge.log, what="the warning")


def test_decimals_of_three_bytes_with_no_schema_stop_the_bridge(pipeline, postgresql):
    line, run = pipeline(postgresql, schemas=False), postgresql.run
    run("CREATE TABLE t (id integer PRIMARY KEY, price numeric(10, 2), city text, y integer)")
    run("INSERT INTO t SELECT n, 400 + n * 17.31, 'Oslo', n % 2 FROM generate_series(1, 50) n")
    line.follow()
    assert "--base64-decimal price=SCALE" in line.wait_for_refusal()
    line.start_bridge("--base64-decimal", "price=2", "--start-over")
    line.assert_holds()


@pytest.mark.parametrize(
    ("mode", "schemas"),
    [("adaptive", True), ("connect", True), ("isostring", True), ("structured", True), ("structured", False)],
)
def test_dates_and_times_in_each_precision_mode(pipeline, postgresql, mode, schemas):
    line = pipeline(postgresql, schemas=schemas, config={"time.precision.mode": mode})
    kinds = {"due": "date", "fine": "timestamp", "coarse": "timestamp(3)", "zoned": "timestamptz"}
    kinds |= {"clock": "time", "term": "interval"}
    postgresql.run(
        f"CREATE TABLE t (id serial PRIMARY KEY, {', '.join(map(' '.join, kinds.items()))}, y integer)"
    )

    def insert():
        for moment in ("2020-01-02 03:04:05.25", "infinity", "-infinity", "0044-03-15 BC", "12000-01-01"):
            cells = [moment] * 4 + ["13:00:01.5", "1 year -2 days 3.5 seconds"]
            postgresql.run("INSERT INTO t VALUES (DEFAULT, %s, %s, %s, %s, %s, %s, 0)", *cells)

    insert()
    line.follow()
    insert()
    line.assert_holds(
        f"SELECT id, y, {', '.join(f'extract(epoch FROM {name}) AS {name}' for name in kinds)} FROM t"
    )


def test_a_large_array_of_dates_outlasts_an_update(pipeline, postgresql):
    line, run = pipeline(postgresql), postgresql.run
    run("CREATE TABLE t (id integer PRIMARY KEY, days date[], y integer)")
    run("ALTER TABLE t ALTER days SET STORAGE EXTERNAL")
    run("INSERT INTO t VALUES (1, array_fill(date '1970-01-02', ARRAY[3000]), 0)")
    line.follow()
    run("UPDATE t SET y = 1")
    line.assert_holds("SELECT id, to_json(array_fill(86400, ARRAY[3000]))::text AS days, y FROM t")
