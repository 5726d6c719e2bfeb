"""Snapshots that come after other changes."""

import pytest

from tests.kafka.waiting import wait_until

pytestmark = pytest.mark.slow


def fill(database, rows):
    database.run("CREATE TABLE t (id integer PRIMARY KEY, y integer)")
    database.run("INSERT INTO t VALUES " + ", ".join(f"({row}, {row % 2})" for row in range(rows)))


def count_read(line):
    return sum(change["op"] == "r" for change in line.changes())


@pytest.mark.parametrize("server", ["postgresql", "mysql"])
def test_a_first_snapshot_that_is_taken_again_replaces_the_rows_and_a_partial_one_does_not(
    request, pipeline, server
):
    database = request.getfixturevalue(server)
    line, table = pipeline(database), f"{database.schema}.t"
    fill(database, 20)
    line.follow()
    line.assert_holds()
    # Connect has stored no offset yet, so it will never send these deletes.
    line.connect.kill()
    database.run("DELETE FROM t WHERE id < 5")
    line.connect.start()
    line.assert_holds()
    assert all(change["op"] == "r" for change in line.changes())

    some = {"data-collection": table, "filter": f"SELECT * FROM {table} WHERE id > 17"}
    line.snapshot("blocking", **{"additional-conditions": [some]})
    wait_until(lambda: count_read(line) == 20 + 15 + 2, what="the partial snapshot")
    database.run("INSERT INTO t VALUES (99, 0)")
    line.assert_holds()


@pytest.mark.parametrize("partitions", [1, 3])
def test_a_chunk_that_was_read_before_a_truncate_brings_no_row_back(pipeline, postgresql, partitions):
    line, run = pipeline(postgresql, partitions=partitions), postgresql.run
    fill(postgresql, 40)
    run(
        """CREATE OR REPLACE FUNCTION empty() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN IF EXISTS (SELECT FROM t WHERE id = 0) THEN TRUNCATE t; END IF; RETURN NEW; END $$"""
    )
    run(
        """CREATE TRIGGER between_reading_and_sending BEFORE INSERT ON signals
        FOR EACH ROW WHEN (NEW.type = 'snapshot-window-close') EXECUTE FUNCTION empty()"""
    )
    line.follow()
    line.assert_holds()
    line.snapshot()
    wait_until(lambda: count_read(line) > 40, what="the chunk")
    run("INSERT INTO t SELECT n, 0 FROM generate_series(100, 120) n")
    line.assert_holds()
    assert line.dataset.rows == 21
