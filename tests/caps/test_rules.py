"""The pure rules behind tiers and caps."""

import pytest

from council.config.rosters import Rosters
from council.config.schema import Settings
from council.config.settings import load_settings
from council.errors import CouncilError
from council.records.roster import READ_TOOLS, BashRules, Price
from council.records.transcript import Step, ToolCall
from council.records.usage import NANODOLLARS, Usage
from council.routing.prices import cost, price_of, quote
from council.routing.tiers import classify, step_cap, tiered
from tests.support.specs import MEMBER, job_spec
from workers.agent.conversation import is_progressing
from workers.agent.tool import ToolError
from workers.agent.tools.bash_rules import check_command

TIERS = {"easy": "x/small", "general": "x/any"}


def test_tasks_are_classed_by_their_words_length_and_files():
    classes = {
        "easy": ["Fix the typo in README.md."],
        "moderate": ["Add a --quiet flag.", "Rename it in ab.py and cd.py"],
        "difficult": [
            "Fix the Deadlock",
            "word " * 301,
            "Change aa.py, bb.py, cc.py, dd.py and `src/ee.rs`.",
        ],
    }
    assert {name: set(map(classify, tasks)) for name, tasks in classes.items()} == {n: {n} for n in classes}


@pytest.mark.parametrize(
    ("member", "settings", "expected"),
    [
        ({}, {"members": "x/m"}, (None, None)),
        ({}, {"tiers": TIERS, "members": "x/m"}, (None, None)),
        ({}, {"tiers": TIERS}, ("easy", "x/small")),
        ({}, {"tiers": TIERS, "difficulty": "difficult"}, ("difficult", "x/any")),
        ({}, {"tiers": TIERS, "difficulty": "auto", "members": "x/m"}, ("easy", None)),
        ({"tier": "consult"}, {"tiers": TIERS, "members": "x/m"}, ("consult", "x/any")),
        ({"model": "x/own"}, {"tiers": TIERS}, (None, "x/own")),
        ({"model": "x/own"}, {"tiers": TIERS, "difficulty": "easy"}, ("easy", "x/own")),
    ],
)
def test_a_tier_picks_the_model_only_where_none_is_given(member, settings, expected):
    routed = tiered(MEMBER.model_copy(update={"model": None} | member), "Fix a typo.", Settings(**settings))
    assert (routed.tier, routed.model) == expected


def test_only_a_cap_that_nobody_chose_is_scaled_or_extended():
    def cap(given=None, **member):
        limits = job_spec().limits.model_copy(
            update={"max_steps": given or 40, "max_steps_given": bool(given)}
        )
        return step_cap(MEMBER.model_copy(update=member), limits)

    assert [cap(), cap(tier="general"), cap(tier="easy"), cap(tier="difficult")] == [
        (40, 0),
        (40, 0),
        (20, 10),
        (80, 40),
    ]
    assert [cap(tier="easy", max_steps=90), cap(7, tier="difficult"), cap(7, max_steps=90)] == [
        (90, 0),
        (7, 0),
        (7, 0),
    ]


@pytest.mark.parametrize(
    ("events", "earned"),
    [
        ({2: "a", 7: "b"}, True),
        ({2: "a"}, False),
        ({2: "a", 3: "b", 7: "a"}, False),
        ({9: "a"}, False),
        ({2: "3 failed, 1 passed", 8: "2 failed, 2 passed"}, True),
        ({2: "FAILED (failures=2)", 8: "FAILED (failures=1)"}, True),
        ({2: "2 failed", 3: "5 failed", 8: "2 failed"}, False),
    ],
)
def test_progress_is_a_late_new_tree_or_fewer_failures_than_ever(events, earned):
    steps, call = [], ToolCall(id="", name="bash", arguments="")
    for number in range(1, 10):
        event = events.get(number, "")
        result = Step(role="tool", calls=(call,), text=event, new_tree=event if len(event) == 1 else None)
        steps += [Step(role="assistant", calls=(call,)), result]
    assert is_progressing(steps, 8) is earned


def permitted(lines, **rules):
    def passes(line):
        try:
            check_command(line, BashRules(**rules))
        except ToolError:
            return False
        return True

    return [line for line in lines if passes(line)]


HIDDEN = [
    *("ls; rm x", "ls && rm x", "ls | rm x", "ls & rm x", "ls\nrm x", "(rm x)", "{ rm x; }", "! rm x"),
    *("ls $(rm x)", "ls `rm x`", 'ls "a $(rm x)"', "ls <(rm x)", "ls > $(rm x)", "ls ${a:-`rm x`}"),
    *("A=$(rm x)", "A=1 rm x", "if ls; then rm x; fi", "for a in b; do rm x; done", "f() { rm x; }"),
    *("ls <<E\n$(rm x)\nE", "ls <<E\n`rm x`\nE", "ls <<E\n  $(rm x)\nE", "ls `ls \\`rm x\\``"),
    *("ls $((1+$(rm x)))", "ls 'a"),
    *("/bin/rm x", "'rm' x", 'r""m x', "\\rm x", "r\\\nm x", "$a x", "$'rm' x", "/bin/r? x", "{rm,x}"),
    *("env A=1 rm x", "ls | xargs -n1 rm", "sh -ec 'ls; rm x'", "eval rm x", "ls | sh", "time rm x"),
    *("git >a push", "git <<E push\nE", "trap 'rm x' EXIT"),
    *("git push", "git -C . push -f", "git $a", "find . -exec rm {} +", ">a rm x"),
]  # fmt: skip
HARMLESS = [
    *("ls", "ls -l *.py | ls 'rm x'", "git status && ls $(git status -s) 2>&1", "ls # rm x"),
    *('A=1 ls "$A" > b', "ls ~/a"),
    *("ls <<'E'\n$(rm x)\nE", "ls <<E\n$(ls) $A\nE", "ls rm \\\n  x", "git status $a", "ls '$(rm x)'"),
]  # fmt: skip


@pytest.mark.parametrize("rules", [{"deny": ["rm", "git push"]}, {"allow": ["ls *", "git status"]}])
def test_bash_rules_hold_for_every_command_of_a_line(rules):
    assert permitted(HIDDEN + HARMLESS, **rules) == HARMLESS


def test_deny_outranks_allow_and_an_empty_allow_list_allows_nothing():
    assert permitted(["git log", "git push", "./git log"], allow=["git"], deny=["git pu*"]) == ["git log"]
    assert not permitted(["ls"], allow=[])


def test_a_member_map_takes_caps_and_a_bad_one_is_named(tmp_path):
    def member(**fields):
        return Rosters(tmp_path).member({"agent": "operator"} | fields, "here")

    capped = member(max_steps=3, read_only=True, tier="easy", bash={"deny": ["rm"]})
    assert (capped.max_steps, capped.tools, capped.tier, capped.bash.deny) == (3, READ_TOOLS, "easy", ("rm",))
    for name, value in {"max_steps": 0, "read_only": "maybe", "tier": "hard", "bash": {"alow": "ls"}}.items():
        with pytest.raises(CouncilError, match=f"here: .*({name}|alow)"):
            member(**{name: value})


def test_durations_and_dollars_are_read_as_people_type_them():
    assert [Settings(deadline=each).deadline for each in ("90", "1.5m", "1h 30m", 5)] == [90, 90, 5400, 5]
    assert Settings(budget_usd="$0.50").budget_usd == 0.5
    for name, value in [("deadline", "soon"), ("deadline", "0s"), ("budget_usd", "0"), ("budget_usd", "nan")]:
        with pytest.raises(CouncilError, match="--" + name.replace("_", "-")):
            load_settings(None, {name: value})


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-4-5", "google/gemini-2.5-pro", "x/own"])
def test_a_quote_is_the_dearest_way_to_be_billed_for_a_request(model):
    own = Price(input=1, output=2, cache_write=5) if model == "x/own" else None
    price = price_of(model, own, Settings())
    for tokens in (1000, 300_000):
        bills = [
            cost(Usage(**{kind: tokens}, output=500), price)
            for kind in ("input", "cache_write", "cache_read")
        ]
        assert quote(price, tokens).with_output(500) == pytest.approx(max(bills) * NANODOLLARS, abs=1)
