"""The pages agree with each other and with the code."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from council import Client, Job, Leg
from council.config.schema import Settings, key_of
from council.records.result import Attempt
from council.records.usage import Usage

ROOT = Path(__file__).parents[2]
README, DOCS = ROOT / "README.md", ROOT / "docs"
INDEX, MANUAL = DOCS / "index.md", sorted(DOCS.rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]


def prose(page):
    return re.sub(r"^ *(`{3,}).*?^ *\1$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page.resolve(), anchor


def table(page, heading):
    """The rows of the first table under a heading, as lists of cells."""
    section = prose(DOCS / page).split(f"# {heading}\n")[1]
    rows = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0].splitlines()[2:]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]


def names(*cells):
    return {name for cell in cells for name in re.findall(r"`(\w+)", cell)}


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_the_index_and_the_index_to_every_page():
    assert INDEX.resolve() in {target for target, _ in links(README)}
    listed = {target for target, _ in links(INDEX)}
    assert [page.name for page in MANUAL if page != INDEX and page.resolve() not in listed] == []


def test_every_setting_is_listed_with_its_default():
    rows = table("reference/configuration.md", "Where settings come from")
    listed = {key.strip("`"): default.strip('`"') for key, default, _ in rows}
    defaults = {key_of(name): value for name, value in Settings()}
    assert listed == {
        key: "" if value in (None, (), {}) else str(value).lower() for key, value in defaults.items()
    }


@pytest.mark.parametrize(
    ("heading", "record"), [("The job", Job), ("A leg", Leg), ("An attempt", Attempt), ("Usage", Usage)]
)
def test_every_field_of_the_json_result_is_listed(heading, record):
    listed = names(*(row[0] for row in table("reference/jobs.md", heading)))
    assert listed == set(record.model_json_schema(mode="serialization")["properties"])


def test_the_public_names_are_those_that_are_exported():
    listed = {
        module.strip("`"): names(cell) for module, cell in table("reference/python.md", "What is public")
    }
    modules = ("council", "council.strategy", "council.strategy.testing")
    assert listed == {module: set(import_module(module).__all__) for module in modules}
    methods = names(*(row[0] for row in table("reference/python.md", "From Python")))
    assert methods == {name for name in vars(Client) if not name.startswith("_")}
