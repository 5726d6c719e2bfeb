"""Which row a change means, under each of PostgreSQL's replica identities."""

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("schemas", [True, False])
def test_an_id_outside_the_primary_key_under_the_default_replica_identity(pipeline, postgresql, schemas):
    line, run = pipeline(postgresql, schemas=schemas, flags=["--id", "code"]), postgresql.run
    run("CREATE TABLE t (pk integer PRIMARY KEY, code integer NOT NULL UNIQUE, y integer)")
    run("INSERT INTO t SELECT n + 100, n, n % 2 FROM generate_series(0, 29) n")
    line.follow()
    line.assert_holds(select := "SELECT code AS id, pk, y FROM t")
    line.bridge.kill()
    run("DELETE FROM t WHERE code BETWEEN 1 AND 5")
    run("UPDATE t SET code = code - 5 WHERE code BETWEEN 6 AND 10")
    run("UPDATE t SET pk = pk + 100 WHERE code > 15")
    line.start_bridge()
    line.assert_holds(select)


def test_a_delete_whose_key_is_filler_is_refused(pipeline, postgresql):
    line, run = pipeline(postgresql), postgresql.run
    run("CREATE TABLE t (id integer PRIMARY KEY, code integer NOT NULL UNIQUE, y integer)")
    run("ALTER TABLE t REPLICA IDENTITY USING INDEX t_code_key")
    run("INSERT INTO t VALUES (0, 10, 0), (1, 11, 1)")
    line.follow()
    run("UPDATE t SET y = 2 WHERE id = 0")
    run("DELETE FROM t WHERE id = 1")
    line.assert_holds("SELECT * FROM t UNION SELECT 1, 11, 1", causes=1)
    assert "REPLICA IDENTITY" in line.causes[0]


def test_a_large_value_across_a_changed_key(pipeline, postgresql):
    line, run = pipeline(postgresql), postgresql.run
    run("CREATE TABLE t (id integer PRIMARY KEY, note text, scores float8[], y integer)")
    run("ALTER TABLE t ALTER note SET STORAGE EXTERNAL, ALTER scores SET STORAGE EXTERNAL")
    run("INSERT INTO t VALUES (1, repeat('x', 9000), NULL, 0)")
    line.follow()
    run("UPDATE t SET id = 2")
    line.assert_holds("SELECT id, y FROM t", causes=1)
    assert "without 'note'" in line.causes[0]

    run("ALTER TABLE t REPLICA IDENTITY FULL")
    run("UPDATE t SET scores = array_fill(1.5::float8, ARRAY[3000])")
    run("UPDATE t SET id = 3")
    line.assert_holds("SELECT id, note, to_json(scores)::text AS scores, y FROM t", causes=1)


@pytest.mark.parametrize("server", ["postgresql", "mysql"])
def test_rows_with_no_key_are_not_doubled_by_a_second_delivery(request, pipeline, server):
    database = request.getfixturevalue(server)
    line = pipeline(database, partitions=1)
    database.run("CREATE TABLE t (x integer, y integer)")
    database.run("INSERT INTO t VALUES (1, 0), (1, 0)")
    line.follow()
    database.run("INSERT INTO t VALUES (2, 0)")
    line.assert_holds()
    line.connect.store_offsets(line.name)
    database.run("INSERT INTO t VALUES (3, 1), (3, 1), (1, 0)")
    if server == "postgresql":
        with database.connection.cursor() as cursor, cursor.copy("COPY t FROM STDIN") as copy:
            copy.write("4\t1\n4\t1\n5\t0\n4\t1\n")
    line.assert_holds()
    line.connect.kill().start()
    database.run("INSERT INTO t VALUES (6, 0)")
    line.assert_holds()
    assert len(line.changes()) > line.dataset.rows
