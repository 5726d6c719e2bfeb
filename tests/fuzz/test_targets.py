"""The fuzzer's seeds, and what fuzzing has found."""

import pytest

from tests.files.reading import read
from tests.fuzz import targets


@pytest.mark.parametrize("target", targets.SEEDS)
def test_seeds(target):
    for seed in targets.SEEDS[target]:
        target(seed)


@pytest.mark.parametrize("name", ["^a$", "^.*$", "*"])
def test_a_name_that_polars_would_take_for_a_pattern(tmp_path, name):
    for cells, expected in [(("1,5", "2"), [1.5, 2]), (("x", ""), ["x", None]), (("1.5", "NA"), [1.5, None])]:
        content = f"{name};b;y\n{cells[0]};13/02/2024;1\n{cells[1]};01/02/2024;2\n".encode()
        targets.files(content)
        (tmp_path / "table.csv").write_bytes(content)
        assert read(tmp_path / "table.csv")[name] == expected
    assert read(tmp_path / "table.csv", id=name).keys() == {"b", "y"}
