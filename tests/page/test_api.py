import json
from urllib.request import ProxyHandler, build_opener

import pytest
from openapi_spec_validator import validate

from stream_fs import Dataset
from stream_fs.messages.codec import encode
from stream_fs.messages.standing import SetAside
from stream_fs.page.openapi import openapi_text
from tests.kafka.streams import drifting_events
from tests.page.site import OPENAPI
from tests.page.stories import alert, stand, update

DATASETS, ONE = "/api/datasets", "/api/datasets/{name}"
UPDATES, ALERTS, REJECTIONS = f"{ONE}/updates", f"{ONE}/alerts", "/api/rejections"


def versions(answer):
    return [one["version"] for one in answer["updates"]]


def test_the_openapi_document_is_valid_current_and_served(site):
    assert OPENAPI.read_text() == openapi_text(), (
        "run: python -m stream_fs.page.openapi > schemas/openapi.json"
    )
    with build_opener(ProxyHandler({})).open(f"{site.url}api/openapi.json") as response:
        served = json.load(response)
    validate(served)
    assert served == json.loads(OPENAPI.read_text())


def test_real_updates_come_back_as_they_were_published(site):
    published = Dataset("loans").apply(drifting_events(600, 0, {"window": 200}))
    for one in published:
        site.history.record(one)
    as_json = json.loads(encode(published))
    assert site.ask(UPDATES, "loans")["updates"] == as_json
    detail = site.ask(ONE, "loans")
    assert detail["update"] == detail["report"] == as_json[-1]
    assert detail["features"] == as_json[-1]["features"] != []


def test_rows_are_current_whichever_topic_is_ahead(site):
    site.history.record(update(rows=17))
    stand(site.history, last_event=1e9, set_aside=SetAside(cause="MemoryError", kept=3))
    [listed] = site.ask(DATASETS)["datasets"]
    assert listed.items() <= site.ask(ONE, "loans").items()
    assert (listed["rows"], listed["last_event"]) == (20_000, "2001-09-09T01:46:40Z")
    assert listed["set_aside"] == {"cause": "MemoryError", "kept": 3}
    site.history.record(update(version=2, sequence=20_005, rows=20_005))
    assert site.ask(ONE, "loans")["rows"] == 20_005


def test_a_timestamp_in_the_wrong_unit_breaks_no_answer(site):
    stand(site.history, last_event=1.7e15)
    assert site.ask(DATASETS)["datasets"][0]["last_event"] == "9999-12-31T23:59:59Z"


def test_a_dataset_with_no_update_exists(site):
    stand(site.history, version=0, labelled=0)
    detail = site.ask(ONE, "loans")
    assert (detail["features"], detail["rows"], detail["update"]) == ([], 20_000, None)
    assert site.ask(UPDATES, "loans")["updates"] == site.ask(ALERTS, "loans")["alerts"] == []


def test_any_name_works(site):
    names = [
        "a",
        "a/updates",
        "a/alerts",
        "a%2Fupdates",
        "/",
        "a/../b",
        " a b+c ",
        "{x}?&#\n",
        "..",
        "😀" * 1_000,
    ]
    for number, name in enumerate(names, 1):
        site.history.record(update(name, number))
        site.history.alert(alert(number, dataset=name))
    for number, name in enumerate(names, 1):
        for in_path, query in ((name, {}), ("-", {"name": name})):
            assert site.ask(ONE, in_path, **query)["name"] == name
            assert versions(site.ask(UPDATES, in_path, **query)) == [number]
            assert [one["dataset"] for one in site.ask(ALERTS, in_path, **query)["alerts"]] == [name]


@pytest.mark.parametrize("path", [ONE, UPDATES, ALERTS])
def test_an_unknown_name_is_told_those_that_exist(site, path):
    for one in (update("loans"), update("churn"), update("old", features=(), reason="dropped")):
        site.history.record(one)
    answer = site.ask(path, "lones", status=404)
    assert answer["error"] == "there is no dataset 'lones'; the datasets are churn, loans"
    assert answer["datasets"] == ["churn", "loans"]


def test_a_long_list_is_paged_both_ways_and_says_what_it_lacks(site):
    for version in range(6, 31):
        site.history.record(update(version=version))
    newest = site.ask(UPDATES, "loans", limit=10)
    assert (versions(newest), newest["older"], newest["newer"]) == ([*range(21, 31)], 15, 0)
    assert newest["omitted"] == 5
    before = site.ask(UPDATES, "loans", limit=10, before=newest["first"])
    assert (versions(before), before["older"], before["newer"]) == ([*range(11, 21)], 5, 10)
    assert versions(site.ask(UPDATES, "loans", limit=3, after=before["last"])) == [21, 22, 23]
    nothing = site.ask(UPDATES, "loans", after=newest["last"])
    site.history.record(update(version=31))
    assert (versions(nothing), versions(site.ask(UPDATES, "loans", after=nothing["last"]))) == ([], [31])


def test_datasets_are_paged_and_filtered(site):
    for name in ("d", "Ab", "c", "b"):
        site.history.record(update(name))

    def names(**query):
        answer = site.ask(DATASETS, **query)
        return [one["name"] for one in answer["datasets"]], answer["more"]

    assert names(limit=3) == (["Ab", "b", "c"], 1)
    assert names(after="c") == (["d"], 0)
    assert names(containing="B") == (["Ab", "b"], 0)


@pytest.mark.parametrize("query", [{"limit": 0}, {"limit": 1_001}, {"after": "x"}, {"limt": 5}])
def test_a_bad_query_is_refused_by_name(site, query):
    assert next(iter(query)) in site.ask(UPDATES, "loans", status=400, **query)["error"]


@pytest.mark.parametrize("part", ["updates", "standings"])
def test_there_is_no_answer_from_a_part_of_the_history(site, part):
    site.history.record(update())
    site.obstacles[part] = "still reading"
    for path in (DATASETS, ONE, UPDATES, ALERTS):
        assert site.ask(path, "loans", status=503) == {"error": "still reading"}


def test_the_rest_goes_on_without_alerts_or_dead_letters(site):
    site.history.record(update())
    site.obstacles = {"alerts": "it is forbidden", "rejections": "it is long"}
    cause = "alerts cannot be read: it is forbidden"
    listing, detail = site.ask(DATASETS), site.ask(ONE, "loans")
    assert listing["notes"] == detail["notes"] == [cause]
    assert listing["datasets"][0]["raised"] is detail["raised"] is None
    assert versions(site.ask(UPDATES, "loans")) == [1]
    assert site.ask(ALERTS, "loans", status=503) == {"error": cause}
    assert site.ask(REJECTIONS, status=503) == {"error": "it is long"}


def test_an_alert_is_raised_until_its_like_clears_it(site):
    site.history.record(update())
    for one in (alert(1), alert(2, features=("debt",)), alert(3, kind="leak"), alert(0, "cleared")):
        site.history.alert(one)
    assert [one["sequence"] for one in site.ask(ONE, "loans")["raised"]] == [2, 3]
    assert [one["sequence"] for one in site.ask(ALERTS, "loans")["alerts"]] == [1, 2, 3, 0]
