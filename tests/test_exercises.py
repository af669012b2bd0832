"""Every exercise of the course accepts its solution, and rejects the mistakes that a student is likely to make."""

import ast
import re
from functools import cache

import nbformat
import numpy as np
import pandas as pd
import pytest

from capelab.common import places
from capelab.report.display.exercises import feedback

# A mistake is a slip in the solution's text: what it says, and what the student wrote instead.
MISTAKES = {
    "pooled_precision": [
        ("sum(supported) / sum(total)", "sum(s / t for s, t in zip(supported, total) if t) / sum(map(bool, total))"),
        ("sum(total)", "len(total)"),
        ("sum(supported)", "100 * sum(supported)"),
    ],
    "is_supported": [
        ("word.lower()", "word"),
        ("article.lower()", "article"),
        (r're.findall(r"\w+", article.lower())', "article.lower()"),
        (r're.findall(r"\w+", article.lower())', "article.lower().split()"),
        (r'in re.findall(r"\w+", article.lower())', r'and bool(re.search(word + r"\b", article, re.I))'),
    ],
    "cross_entropy": [("-np", "np"), ("np.log", "np.log2"), (".mean()", ".sum()"), (".mean()", ".sum() / 4")],
    "cosine_of_moves": [
        ("np.subtract(anti, base)", "np.array(anti)"),
        ("norm(second)", "norm(first)"),
        (") * np", ") + np"),
        ("first @ second", "abs(first @ second)"),
    ],
    "wise_ft": [("expert, base, alpha", "expert, 0, alpha"), ("expert, base, alpha", "expert, base, 1 - alpha")],
    "exact_p": [
        (">=", ">"),
        ("np.abs(sums)", "np.array(sums)"),
        ("abs(sum(differences))", "sum(differences)"),
        ("np.mean(np.abs(sums)", "2 * np.mean(np.array(sums)"),
    ],
    "weakest_link": [("axis=0", "axis=1"), (".min()", ".mean()"), ("np.max", "np.min"), (".min()", "[-1]")],
    "balanced_accuracy": [
        ("[(verdicts[labels == label] == label).mean() for label in (0, 1)]", "labels == verdicts"),
        ("(0, 1)", "(1,)"),
        ("verdicts[labels == label]", "labels[verdicts == label]"),
    ],
    "sign_test_p": [
        ("min(wins, losses)", "losses"),
        ("min(wins, losses)", "wins"),
        (" + 1))", "))"),
        ("2 * tail", "tail"),
        ("min(1.0, 2 * tail)", "2 * tail"),
    ],
    "unblind": [("== cape_side", '== "A"'), ("else -1", "else 0"), ("== cape_side", 'in (cape_side, "B")')],
    "precision_from_copying": [
        ("(lead[0] - base[0])", "lead[0]"),
        ("lead[0]", "lead[1]"),
        ("lead[1]", "100"),
        ("(lead[1] - base[1])", "lead[1]"),
    ],
    "masked_loss": [
        ("!= skip", "== skip"),
        ("!= skip", '!= "unsupported"'),
        ("mark != skip", "skip not in mark"),
        ("len(kept)", "len(losses)"),
        ("len(kept)", "(len(losses) - 1)"),
    ],
    "roc_auc": [
        (" + (good == bad) / 2", ""),
        ("bad) / 2", "bad)"),
        ("good > bad", "good < bad"),
        ("for good in consistent for bad in inconsistent", "for good, bad in zip(consistent, inconsistent)"),
    ],
    "best_accuracy": [
        ("((good > cut).mean() + (bad <= cut).mean()) / 2", "np.mean([*(good > cut), *(bad <= cut)])"),
        ("good > cut", "good >= cut"),
        ("bad <= cut", "bad < cut"),
        ("[*good, *bad]", "[0.5]"),
    ],
    "articles_to_decide": [("** 2", ""), ("** 2", "** 0.5"), ("half_width / effect", "effect / half_width")],
    "chance_of_a_miss": [("1 - 0.95**claims", "0.05 * claims"), ("1 - 0.95", "0.05"), ("1 - 0.95", "0.95")],
    "share_of_the_layer": [("2 * rank", "rank"), ("inputs + outputs", "2 * inputs"), ("2 * rank", "rank * rank")],
    "share_with_a_pair": [
        (" - (1 - p) ** samples", ""),
        ("(1 - p) ** samples", "p**samples"),
        ("1 - p**samples - (1 - p) ** samples", "2 * p * (1 - p)"),
        ("1 - p**samples - (1 - p) ** samples", "(1 - p**samples) * (1 - (1 - p) ** samples)"),
    ],
    "alarms_and_misses": [
        ("zip(labels, verdicts", "zip(verdicts, labels"),
        ("pairs.count((1, 0))", "verdicts.count(0)"),
        ("pairs.count((0, 1))", "pairs.count((0, 0))"),
    ],
    "kappa": [
        ("p * q + (1 - p) * (1 - q)", "p"),
        ("p * q + (1 - p) * (1 - q)", "0.5"),
        ("p * q + (1 - p) * (1 - q)", "p * q"),
        ("p * q + (1 - p) * (1 - q)", "p * p + (1 - p) * (1 - p)"),
        (" / (1 - chance)", ""),
    ],
    "shows_a_gain": [
        (" / np.sqrt(len(differences))", ""),
        ("np.sqrt", ""),
        ("np.std", "np.var"),
        (" * np.std(differences, ddof=1)", ""),
        (", ddof=1", ""),
        ("1.96 * ", ""),
        ("np.mean(differences)", "abs(np.mean(differences))"),
    ],
    "interval_over_draws": [
        (" / np.sqrt(len(means))", ""),
        ("np.sqrt", ""),
        ("np.std", "np.var"),
        (" * np.std(means, ddof=1)", ""),
        (", ddof=1", ""),
        ("0.975", "0.95"),
        ("len(means) - 1", "len(means)"),
        ("len(means) - 1", "2"),
    ],
    "share_stored": [("rank * ", ""), ("rank * ", "2 * "), ("rows + columns", "2 * rows"), ("rank * ", "2 * rank * ")],
    "nearest": [
        ("vt[:rank]", "vt[:, :rank].T"),
        ("u[:, :rank]", "u[:rank].T"),
        ("vt[:rank]", "u[:, :rank].T"),
        ("(u[:, :rank] * s[:rank]) @ vt[:rank]", "((u[:, :rank] * s[:rank]) @ vt[:rank]).T"),
        (" * s[:rank]", ""),
        (":rank", ":1"),
    ],
}
EXERCISES = {
    re.findall(r"def (\w+)", cell.source)[-1]: (path, cells[: place + 1])
    for path in sorted(places.ROOT.glob("notebooks/*.ipynb"))
    for cells in [nbformat.read(path, 4).cells]
    for place, cell in enumerate(cells)
    if "exercise" in cell.metadata.get("tags", [])
}
each_exercise = pytest.mark.parametrize("name", EXERCISES)


@cache
def opened(name):
    """What a student has at hand after running the exercise's cell, and its cases."""
    *earlier, cell = EXERCISES[name][1]
    variables, checked = {}, []
    for node in [node for each in earlier if each.cell_type == "code" for node in ast.parse(each.source).body]:
        if isinstance(node, ast.Import):
            exec(ast.unparse(node), variables)
    variables["check"] = lambda answer, cases: checked.extend(cases)
    exec(cell.source, variables)
    return variables, checked


def solution(name, right="", wrong=""):
    """The function as the site shows it, without the rest of its file, and with one slip if that is given."""
    path = EXERCISES[name][0]
    code = (path.parent / "solutions" / f"{path.stem}.py").read_text(encoding="utf-8")
    (source,) = [
        ast.get_source_segment(code, node) for node in ast.parse(code).body if getattr(node, "name", "") == name
    ]
    assert right in source
    variables = dict(opened(name)[0])
    exec(source.replace(right, wrong), variables)
    return variables[name]


def test_every_exercise_has_its_mistakes_listed():
    assert set(MISTAKES) == set(EXERCISES)


@each_exercise
def test_an_exercise_is_open_and_its_solution_passes_even_if_rounded(name):
    variables, cases = opened(name)
    right = solution(name)
    assert feedback(variables[name], cases).startswith("Not attempted yet")
    assert feedback(right, cases) == "Correct."
    for digits in (2, 3):
        assert (
            feedback(lambda *given, digits=digits: np.round(1.0 * np.array(right(*given)), digits), cases) == "Correct."
        )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("name", "right", "wrong"), [(name, *slip) for name in MISTAKES for slip in MISTAKES[name]])
def test_a_likely_mistake_is_rejected_in_plain_words(name, right, wrong):
    said = feedback(solution(name, right, wrong), opened(name)[1])
    assert said.startswith("Not yet") and "but should give" in said
    assert not re.search(r"np\.|array|\.\d{5}", said)


@each_exercise
def test_what_a_task_and_its_hint_name_is_imported_or_they_say_how(name):
    variables, cases = opened(name)
    variables = variables | dict(zip(variables[name].__code__.co_varnames, cases[0][0], strict=True))
    for code in re.findall(r"`(import [^`]+|[^`]*\b[a-z]+\.[a-z][^`]*)`", EXERCISES[name][1][-2].source):
        exec(code, variables)
    assert "<summary>Hint</summary>" in EXERCISES[name][1][-2].source


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ((np.float64(1 / 3), np.int64(2)), "gave [0.3333, 2], but should give [-0.484, 4.484]."),
        (pd.Series([-0.47, 4.484]), "gave [-0.47, 4.484], but"),
        (None, "returned nothing"),
        ("-0.484", "gave '-0.484', but"),
        ([pd.DataFrame([1, 2]), 1], "but should give"),
        ([np.nan, 4.484], "gave [nan, 4.484], but"),
        ((-0.5, 4.5), "Correct."),
    ],
)
def test_feedback_is_plain_whatever_comes_back(given, said):
    assert said in feedback(lambda: given, [((), [-0.484, 4.484])])


def test_an_answer_that_changes_its_arguments_does_not_change_the_cases():
    shared = [1, 2]
    assert feedback(lambda numbers: numbers.pop(), [((shared,), 2), ((shared,), 2)]) == "Correct."
