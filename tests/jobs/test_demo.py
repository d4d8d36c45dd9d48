from tests.support.provider import runs


def test_the_demo_runs_on_the_users_own_model(fleet, tmp_path):
    fleet.models["coder"] = runs("sed 's/+/*/' shapes.py > new && mv new shapes.py")
    ran = fleet.council("demo", "-m", "openai/coder", cwd=tmp_path, TMPDIR=str(tmp_path))
    assert b"+    return width * height\n" in ran.out
    assert "-m openai/coder -m openai/coder --judge openai/coder" in ran.err
