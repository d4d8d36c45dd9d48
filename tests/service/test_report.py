import base64
import hashlib
import re
from html.parser import HTMLParser

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from council.views.html import write_html
from council.views.job import sections
from council.views.markdown import write_markdown
from tests.support.fleet import compete
from tests.support.provider import prefers, runs
from tests.support.results import job_saying

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *(
        "<script>alert(1)</script>",
        "<img src=x>",
        "</pre>",
        "</details>",
        "<!--",
        "&lt;",
        "&#64;a",
        "@octocat",
    ),
    *(
        "![a](http://a.invalid)",
        "[a]: b",
        "www.a.invalid",
        "#12",
        "# ",
        "1. ",
        "- ",
        "> ",
        "---",
        "===",
        "~~~",
    ),
    *(
        "`",
        "```",
        "``\x1b[0m`",
        "\x1b]0;title\x07",
        "\x9b",
        "\u202e",
        "|",
        "\\",
        "*",
        "_",
        "\n",
        "\r",
        " ",
        "a",
    ),
]
awkward = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda pieces: "".join(pieces) + "x")


def markdown(job):
    return write_markdown("Job", sections(job))


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, *dict(attributes)))
    parser.feed(page)
    return [tag for tag in found if tag[0] not in ("span", "code")]


@settings(max_examples=40)
@given(awkward)
def test_no_text_changes_the_shape_of_a_report(text):
    plain, odd = job_saying("x"), job_saying(text)
    page, comment = write_html("Job", sections(odd)), markdown(odd)
    rendered = GITHUB.render(comment)

    assert tags(page) == tags(write_html("Job", sections(plain)))
    assert tags(rendered) == tags(GITHUB.render(markdown(plain)))
    assert not re.search(r"@|#\d|://|www\.", re.sub(r"(?s)<code.*?</code>|&#x27;", "", rendered))
    assert not re.search(r"[\x1b\x07\x9b\r\u202e]", page + comment)


def test_escaped_text_reads_as_it_was_written():
    text = "1. a_b *c* `d` <e> &lt; [f](g) h|i \\ $5 ~~j~~ _k_"
    [warning] = re.findall("Warnings</h3>\n<p>(.*)</p>", GITHUB.render(markdown(job_saying(text))))
    assert warning == text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def test_a_huge_job_fits_a_pull_request_and_says_that_it_was_cut():
    for job in job_saying("é|``` <a>\n" * 7000), job_saying("word " * 20, members=400):
        comment = markdown(job)
        assert len(comment.encode()) < 65_536
        assert "### Outcome" in comment
        assert GITHUB.render(comment).endswith("has everything.</em></p>\n")
    assert "Shortened" not in markdown(job_saying("word " * 200))


def test_the_page_allows_only_its_own_style_and_marks_diff_lines():
    page = write_html("Job", sections(job_saying("new")))
    style = re.search("(?s)<style>(.*)</style>", page)[1]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}'" in page
    for kind, line in ("file", "--- a/f"), ("removed", "--- old"), ("added", "+new"):
        assert f'<span class="{kind}">{line}\n' in page


def test_the_command_reports_the_last_job_from_here(fleet, client, repo):
    fleet.models.update(
        boastful=runs("echo no > word.txt", then="All tests pass."),
        plain=runs("echo right > word.txt"),
        liked=runs("echo right > word.txt; echo liked > notes.txt"),
        arbiter=prefers("notes.txt"),
    )
    job = client.wait(compete(client, "boastful", "plain", "liked", verify="sh check.sh"))

    comment = fleet.council("report", "--format", "markdown", cwd=repo).out.decode()
    assert f"**Winner:** {job.winner} (decided by judge)." in comment
    assert "**Verification:** passed. The verify command: sh check.sh" in comment
    assert "**Verification:** failed with exit 1" in comment
    assert "2 of 2 judgments chose the winner." in comment
    assert f"```diff\n{job.answer}```" in comment
    assert fleet.council("report", job.id[:6], "--format", "html", cwd=repo).out.startswith(
        b"<!doctype html>"
    )
