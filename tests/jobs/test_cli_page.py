"""docs/reference/cli.md is the output of `--help`. Running this file writes it."""

from pathlib import Path

from typer.testing import CliRunner

from council.cli.app import app

PAGE = Path(__file__).parents[2] / "docs/reference/cli.md"
REGENERATE = "uv run python tests/jobs/test_cli_page.py"


def page():
    sections = [f"# Commands\n\nGenerated from `--help` by `{REGENERATE}`.\n"]
    for words in [[], *([command.callback.__name__] for command in app.registered_commands)]:
        shown = CliRunner().invoke(app, [*words, "--help"], prog_name="council", terminal_width=100)
        assert shown.exit_code == 0, shown.output
        sections.append(f"## {' '.join(['council', *words])}\n\n```text\n{shown.output}```\n")
    return "\n".join(sections)


def test_the_page_matches_the_help():
    assert PAGE.read_text() == page(), f"docs/reference/cli.md is stale. Run: {REGENERATE}"


if __name__ == "__main__":
    PAGE.write_text(page())
