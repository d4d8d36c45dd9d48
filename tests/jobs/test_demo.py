from tests.support.provider import accepts, runs


def test_the_demo_runs_on_the_users_own_model(fleet, tmp_path):
    fixes = runs("sed 's/+/*/' shapes.py > new && mv new shapes.py")
    fleet.models["coder"] = lambda request: (accepts if request.ballot else fixes)(request)
    ran = fleet.council("demo", "-m", "openai/coder", cwd=tmp_path, TMPDIR=str(tmp_path))
    assert b"+    return width * height\n" in ran.out
    assert "-m openai/coder -m openai/coder --judge openai/coder" in ran.err
