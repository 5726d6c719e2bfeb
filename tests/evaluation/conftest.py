import json

import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_limits

from stream_fs.cli.main import main
from stream_fs.evaluation import models


@pytest.fixture
def run(tmp_path, monkeypatch):
    # Boosting's hundred rounds would take most of the tests' time, and its threads fight other tests'.
    monkeypatch.setattr(models, "_BOOSTING", models._BOOSTING | {"max_iter": 15, "learning_rate": 0.4})

    def run(frame, *flags):
        frame.to_csv(tmp_path / "table.csv", index=False)
        with threadpool_limits(1):
            return CliRunner().invoke(main, ["evaluate", str(tmp_path / "table.csv"), "--label", "y", *flags])

    return run


@pytest.fixture
def evaluate(run):
    def evaluate(frame, *flags):
        result = run(frame, "--json", "--folds", "3", *flags)
        assert result.exit_code == 0, (result.output, result.exception)
        return json.loads(result.stdout)

    return evaluate
