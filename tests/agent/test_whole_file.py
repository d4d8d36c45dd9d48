import pytest
from hypothesis import given
from hypothesis import strategies as st

from council.records.failure import Failure
from council.records.roster import READ_TOOLS
from tests.support.members import Crash, Folder, MemoryTranscript, ScriptedModel, assignment, says
from workers.agent.loop import run_agent
from workers.agent.whole_file import blocks
from workers.errors import AttemptFailed

pytestmark = pytest.mark.anyio

BUG, FIX = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
TEST = "from calc import add\n\ndef test_sum():\n    assert add(1, 2) == 3\n"
TASK = "Make test_sum pass."


@pytest.fixture
def folder(tmp_path):
    files = {"calc.py": BUG, "test_calc.py": TEST, "other.py": "x = 1\n", ".env": "test_sum pass"}
    return Folder(tmp_path / "tree", files)


def small_model(*replies, small=False):
    steps = [says(reply) if isinstance(reply, str) else reply for reply in replies]
    return ScriptedModel(*steps, context=4096, whole_file=True, small=small)


async def test_it_is_shown_the_test_and_the_code_under_test_but_no_tools(folder):
    (folder.path / "big.py").write_text("test_sum = 1\n" * 1000)
    model = small_model("It subtracts.\n```\nx\n```")
    await run_agent(assignment(TASK, tools=READ_TOOLS), model, MemoryTranscript(), folder)
    prompt = model.requests[0][-1]
    assert set(prompt.shown_files) == {"calc.py", "test_calc.py"}
    assert BUG in prompt.text
    assert prompt.text.endswith(TASK)
    assert not model.tools
    assert folder["calc.py"] == BUG.encode()


async def test_a_follow_up_that_names_no_file_is_shown_those_of_the_task(folder):
    for number in range(40):
        (folder.path / f"again_{number}.py").write_text("again = 1\n" * 20)
    transcript, model = MemoryTranscript(), small_model("It subtracts.", "It still does.")
    await run_agent(assignment(TASK, tools=READ_TOOLS), model, transcript, folder)
    follow_up = assignment("Once more.", tools=READ_TOOLS, task=TASK, inherited=len(transcript.steps))
    await run_agent(follow_up, model, transcript, folder)
    assert set(model.requests[1][-1].shown_files) == {"calc.py", "test_calc.py"}


@pytest.mark.parametrize(
    "reply",
    [
        f"calc.py\n```python\n{FIX}```",
        f"**File: `./calc.py`**\n\n```\n{FIX}```\nThen:\n```bash\npytest\n```",
        f"```python calc.py\n{FIX}```",
        f"```python\n# calc.py\n{FIX}```",
        f"Here is the fixed calc.py:\n```python\n{FIX}```\nUsage:\n```python\nadd(1, 2)\n```",
        f"```python\n{FIX}```",
        f"```python\n{TEST}```\nneeds\n```python\n{FIX}```",
        f"```python\n{FIX}```\nOnce more:\n```python\n{FIX}```",
        f"```python\n{TEST}    # passes now\n```\n```python\n{FIX}```",
        f"calc.py\n```\n{FIX}```".replace("\n", "\r\n"),
    ],
)
async def test_an_unambiguous_block_is_written(folder, reply):
    (folder.path / "calc.py").write_bytes(BUG.replace("\n", "\r\n").encode())
    transcript = MemoryTranscript()
    await run_agent(assignment(TASK), small_model(reply), transcript, folder)
    assert folder["calc.py"] == FIX.replace("\n", "\r\n").encode()
    assert len(transcript.patches) == 1


@pytest.mark.parametrize(
    "reply",
    [
        "Use plus.",
        f"```python\n{TEST}    # passes now\n```",
        f"calc.py\n```python\n{FIX}",
        "calc.py\n```python\n\n```",
        f"calc.py\n```python\n{BUG}```",
        "calc.py\n```diff\n-a\n+b\n```",
        f"```\n{FIX}```\nor\n```\nadd = sum\n```",
        f"calc.py\n```\n{FIX}```\ncalc.py\n```\nadd = sum\n```",
        f"../calc.py\n```\n{FIX}```",
        f".git/hook.sh\n```\n{FIX}```",
        f"other.py\n```\n{FIX}```",
    ],
)
async def test_an_unusable_block_gets_one_corrective_turn_and_writes_nothing(folder, tmp_path, reply):
    def tree():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before, model = tree(), small_model(reply, reply)
    with pytest.raises(AttemptFailed) as raised:
        await run_agent(assignment(TASK), model, MemoryTranscript(), folder)
    assert raised.value.failure == Failure.CONTRACT
    assert model.requests[1][-1].purpose == "correction"
    assert tree() == before


MORE = "".join(f"\n\ndef times_{n}(a):\n    return a * {n}\n" for n in range(3))
MOST = MORE.rpartition("\n\ndef")[0]


@pytest.mark.parametrize(
    "excerpt",
    [
        FIX,
        f"{FIX}# ... rest unchanged\n",
        f"{FIX}{MOST}...\n",
        f"{FIX}{MOST}pass  # as before\n",
        f"{FIX}{MOST}// The other functions stay the same.\n",
        f"<!-- existing code -->\n{FIX}{MOST}",
    ],
)
async def test_an_excerpt_gets_the_corrective_turn_before_anything_is_written(folder, excerpt):
    (folder.path / "calc.py").write_text(BUG + MORE)
    model = small_model(
        f"new.py\n```\ny = 2\n```\ncalc.py\n```\n{excerpt}```", f"calc.py\n```\n{FIX}{MORE}```"
    )
    await run_agent(assignment(TASK), model, MemoryTranscript(), folder)
    assert model.requests[1][-1].text.startswith("Nothing was written.")
    assert folder["calc.py"] == (FIX + MORE).encode()
    assert not (folder.path / "new.py").exists()


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        (FIX, "Shortened on purpose: calc.py"),
        (FIX + MOST, ""),
        (f"# The rest of the package relies on these.\n{FIX}{MORE}", ""),
        (f"{FIX}{MORE}def later():\n    ...\n", ""),
    ],
)
async def test_what_only_looks_like_an_excerpt_is_written(folder, text, remark):
    (folder.path / "calc.py").write_text(BUG + MORE)
    model = small_model(f"calc.py\n```\n{text}```\n{remark}")
    await run_agent(assignment(TASK), model, MemoryTranscript(), folder)
    assert folder["calc.py"] == text.encode()


@pytest.mark.parametrize(
    ("task", "shown"), [("Fix calc.py for test_calc.py.", {"calc.py"}), (TASK, {"calc.py", "test_calc.py"})]
)
async def test_a_small_model_sees_only_the_named_files_if_there_are_any(folder, task, shown):
    model = small_model(f"```\n{FIX}```", small=True)
    await run_agent(assignment(task), model, MemoryTranscript(), folder)
    assert set(model.requests[0][-1].shown_files) == shown
    assert folder["calc.py"] == FIX.encode()


@pytest.mark.parametrize("crash_at", range(8))
async def test_it_resumes_at_any_step_and_can_be_continued(folder, crash_at):
    cut_off = says("lost.py\n```\nx\n```", cut_off=True)
    final = f"calc.py\n```\n{FIX}```\nnew.py\n```\ny = 2\n```"
    model = small_model(cut_off, "Hm.", final, "new.py\n```\ny = 3\n```")
    transcript = MemoryTranscript(crash_at=crash_at)
    with pytest.raises(Crash):
        await run_agent(assignment(TASK), model, transcript, folder)
    for _ in range(2):
        assert await run_agent(assignment(TASK), model, transcript, folder) == final
    assert folder["calc.py"] == FIX.encode()
    assert transcript.patches == [".env calc.py new.py other.py test_calc.py"]

    await run_agent(assignment("Set y to 3 in new.py.", inherited=8), model, transcript, folder)
    assert folder["new.py"] == b"y = 3\n"


async def test_correcting_the_prose_keeps_the_files(folder):
    work = assignment(TASK, check=lambda text: None if "DONE" in text else "Say DONE.")
    model = small_model(f"calc.py\n```\n{FIX}```", "DONE")
    assert await run_agent(work, model, MemoryTranscript(), folder) == "DONE"
    assert folder["calc.py"] == FIX.encode()


@given(st.lists(st.sampled_from(["```", "````", "```python", "~~~", "b.py", "  ```", "x", ""]), min_size=1))
def test_no_file_can_close_its_fence(lines):
    text = "".join(f"{line}\n" for line in lines)
    assert blocks.parse(blocks.render("a.md", text), ["a.md", "b.py"]) == [blocks.Block("a.md", text)]
