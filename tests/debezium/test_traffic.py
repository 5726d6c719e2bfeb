"""Whatever happens to a table, to Connect and to the bridge, the dataset ends up with the table's rows."""

from collections import Counter

import pytest

from tests.debezium.traffic import MYSQL, MYSQL_JSON, POSTGRESQL, Column, Traffic, one_of

pytestmark = pytest.mark.slow


def deliveries(changes):
    """How often each streamed change was sent."""
    return Counter(
        str([change["op"], change["before"], change["after"], *map(change["source"].get, ("lsn", "pos"))])
        for change in changes
        if change["op"] != "r"
    )


@pytest.mark.parametrize(
    ("server", "columns", "schemas"),
    [
        pytest.param("postgresql", POSTGRESQL, True, id="PostgreSQL"),
        pytest.param("postgresql", POSTGRESQL, False, id="PostgreSQL without schemas"),
        pytest.param("mysql", MYSQL | {"extra": MYSQL_JSON}, True, id="MySQL"),
        pytest.param("mysql", MYSQL, False, id="MySQL without schemas"),
    ],
)
def test_the_dataset_holds_exactly_the_tables_rows(request, pipeline, server, columns, schemas):
    database = request.getfixturevalue(server)
    line = pipeline(database, schemas=schemas, flags=[] if schemas else ["--base64-decimal", "price=2"])
    traffic = Traffic(database, columns, schemas, seed=request.node.name)
    traffic.run(100)
    line.follow()
    traffic.run(200)
    line.assert_holds(traffic.select)
    line.connect.store_offsets(line.name)

    # All from here on will be delivered twice.
    traffic.run(100)
    traffic.truncate()
    traffic.run(150)
    line.bridge.kill()
    traffic.run(50)
    line.start_bridge()
    line.assert_holds(traffic.select)

    database.run("ALTER TABLE t DROP COLUMN small")
    database.run("ALTER TABLE t RENAME COLUMN large TO wide")
    database.run("ALTER TABLE t ADD COLUMN branch integer DEFAULT 7")
    del traffic.columns["small"]
    traffic.columns["wide"] = traffic.columns.pop("large")
    traffic.columns["branch"] = Column("integer", one_of(1, 2))
    traffic.run(50)
    line.snapshot()
    traffic.run(50)
    line.assert_holds(traffic.select)

    traffic.run(50)
    line.connect.kill()
    traffic.run(50)
    line.connect.start()
    line.bridge.kill()
    line.start_bridge()
    traffic.run(100)
    line.assert_holds(traffic.select)
    changes = line.changes()
    assert max(deliveries(changes).values()) > 1
    assert sum(change["op"] == "t" for change in changes) == 2
    assert any(change["source"]["snapshot"] == "incremental" for change in changes)
