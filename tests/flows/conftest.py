import json

import pytest

from tests.jobs.conftest import council

__all__ = ["council"]


@pytest.fixture
def flow(tmp_path):
    """Writes a flow from `id=(strategy, models, more keys)`, and a team for each phase. Gives the options."""

    def write(**phases):
        teams = {
            name: [{"agent": "operator", "model": f"openai/{model}"} for model in models.split()]
            for name, (_, models, _) in phases.items()
        }
        listed = [
            {"id": name, "strategy": strategy, "roster": name, **more}
            for name, (strategy, _, more) in phases.items()
        ]
        (tmp_path / "teams.yaml").write_text(json.dumps(teams))
        (tmp_path / "flow.json").write_text(json.dumps({"phases": listed}))
        return {"strategy": "flow", "flow": tmp_path / "flow.json", "teams_file": tmp_path / "teams.yaml"}

    return write
