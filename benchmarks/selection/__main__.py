"""The product's own ranking code on real models' recorded output: python -m benchmarks.selection DATA"""

import argparse
import json
import math
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks.selection import codet_data, polybench
from council.records.ballot import Consistency
from strategies.evidence.agreement import PASSED, support
from strategies.judging import panel

PANELS = {"GPT-4, PaLM2, LLaMA2": ["GPT-4", "PaLM2", "LLaMA2"], "all six judges": None}


def figure(scores):
    """A percentage, with a 95% bootstrap interval over tasks."""
    random = Random(0)
    means = sorted(fmean(random.choices(scores, k=len(scores))) for _ in range(2000))
    return f"{100 * fmean(scores):.1f} ({100 * means[50]:.0f} to {100 * means[-51]:.0f})"


def behaviour(failure):
    return PASSED if failure is None else failure if failure.startswith("assert") else None


def codet_rule(rows):
    passes = [tuple(each == PASSED for each in row) for row in rows]
    return [math.sqrt(passes.count(row)) * sum(row) for row in passes]


def solved(task, size, rule):
    """Averaged over consecutive groups of solutions; a tie scores the mean of the tied."""
    tests = [test for suite in task.suites for test in suite]
    picks = []
    for start in range(0, len(task.solutions), size):
        group = task.solutions[start : start + size]
        right = [task.right[each] for each in group]
        scores = rule([[behaviour(task.failures[each][test]) for test in tests] for each in group], right)
        picks.append(fmean(ok for ok, score in zip(right, scores, strict=True) if score == max(scores)))
    return fmean(picks)


def codet(folder):
    tasks = codet_data.load(folder / "tasks.jsonl.gz")
    rules = {
        "random": lambda rows, right: [0] * len(rows),
        "CodeT's rule": lambda rows, right: codet_rule(rows),
        "council": lambda rows, right: support(rows),
        "oracle": lambda rows, right: right,
    }
    for size in (5, 10, 100):
        figures = (
            f"{name} {figure([solved(task, size, rule) for task in tasks])}" for name, rule in rules.items()
        )
        print(f"CodeT, 1 of {size}: {'; '.join(figures)}")


def right_answer(pair, weights):
    # As in a job: a judge that contradicts itself backs both, and one that cannot be read has no vote.
    verdicts = [(pair["verdicts"][judge], weight) for judge, weight in weights.items()]
    votes = [(set(both), weight) for both, weight in verdicts if None not in both]
    leading = panel.leaders(votes) if votes else [1, 2]
    return (pair["better"] in leading) / len(leading)


def llmbar(folder):
    pairs = [json.loads(line) for line in (folder / "verdicts.jsonl").read_text().splitlines()]
    for name, chosen in PANELS.items():
        judges = chosen or list(pairs[0]["verdicts"])
        readable = [
            [pair["verdicts"][judge] for pair in pairs if None not in pair["verdicts"][judge]]
            for judge in judges
        ]
        records = [
            Consistency(ballots=len(each), same=sum(one == two for one, two in each)) for each in readable
        ]
        arms = {
            "equal votes": dict.fromkeys(judges, 1),
            "GPT-4 alone": {"GPT-4": 1},
            "council": dict(zip(judges, panel.weights(records), strict=True)),
        }
        figures = (
            f"{arm} {figure([right_answer(pair, weights) for pair in pairs])}"
            for arm, weights in arms.items()
        )
        print(f"LLMBar, {name}: {'; '.join(figures)}")


def real_patches(folder):
    tasks = polybench.load(folder / "tasks.jsonl.gz")
    scores = {
        name: [polybench.solved(polybench.verified(task), rule) for task in tasks]
        for name, rule in polybench.RULES.items()
    }
    scores["gain over random"] = [
        own - other for own, other in zip(scores["council"], scores["random"], strict=True)
    ]
    figures = (f"{name} {figure(each)}" for name, each in scores.items())
    print(f"PolyBench, {len(tasks)} tasks: {'; '.join(figures)}")
    agreed, saved, solved_so = zip(*map(polybench.starting_with_two, tasks), strict=True)
    gain = [own - other for own, other in zip(solved_so, scores["council"], strict=True)]
    print(
        f"PolyBench, start=2: the first two agree {figure(agreed)}; members saved {figure(saved)}; "
        f"solved {figure(solved_so)}; gain over running all {figure(gain)}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds polybench/, codet/ and llmbar/")
    data = parser.parse_args().data
    real_patches(data / "polybench")
    codet(data / "codet")
    llmbar(data / "llmbar")
