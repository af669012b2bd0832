import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from capelab.report.course import EXHIBITS
from capelab.report.evidence.comparisons import compare, measured
from capelab.report.exhibits import canvas, plots
from capelab.report.exhibits.exhibit import save_table
from capelab.report.record import Record
from capelab.study.drawing import recorded, saved_record


def figure_of(name, **tables):
    return EXHIBITS[name].build(Record(recorded("quick").about, tables.get)).figure


def colours(figure):
    return [to_hex(axis.lines[0].get_color()) for axis in figure.axes]


def test_the_pair_matrix_names_every_sentence_however_long():
    premises = [f"Sentence {number} " + "goes on and on " * 12 for number in range(6)]
    cells = pd.DataFrame({"premise": premises, "hypothesis": "A claim.", "entailment": 0.0, "contradiction": 0.0})
    labels = figure_of("summac_pair_matrix", pair_matrix=cells.assign(model="m")).axes[0].get_yticklabels()
    assert [label.get_text().split()[1] for label in labels] == list("012345")


def test_a_model_that_names_no_entity_still_gets_its_figures(rows):
    scores = {"entity_precision": [np.nan], "entity_recall": np.nan, "rouge1": 0.5, "bigrams_copied": 0.5}
    results = pd.concat([rows("base", **scores), rows("cape_pp", 1, **scores), rows("lead", **scores)])
    table = compare(results, measured(results))
    assert "(base: undefined)" in plots.changes(table).axes[0].get_title()
    unscored = pd.DataFrame({"against_whole": [np.nan], "against_visible": np.nan})
    assert not any(bar.get_height() for bar in figure_of("entity_precision", training_pairs=unscored).axes[0].patches)
    assert figure_of("trade_offs", summaries=results).axes[0].get_title() == "Does the gain cost quality?"


def test_a_cost_does_not_look_like_a_gain(rows):
    metrics = {"entity_precision": [0.5, 0.5], "bigrams_copied": 0.5, "rouge1": 0.5, "entity_recall": 0.5}
    changed = {"entity_precision": [0.6, 0.7], "bigrams_copied": 0.6, "rouge1": 0.4, "entity_recall": [0.4, 0.6]}
    table = compare(pd.concat([rows("base", **metrics), rows("cape_pp", 1, **changed)]), list(metrics))
    assert colours(plots.changes(table)) == [canvas.BLUE, canvas.ORANGE, canvas.ORANGE, canvas.GREY]


def test_a_figure_shows_longer_and_vaguer_summaries_as_costs(rows):
    systems = [rows("base", length=[20, 20], describing=0), rows("cape_self", 1, length=[30, 31], describing=1)]
    figure = plots.changes(compare(pd.concat(systems), ["length", "describing"]))
    assert colours(figure) == [canvas.ORANGE, canvas.ORANGE]


def test_the_trade_offs_have_a_point_for_every_training(root):
    picture = EXHIBITS["trade_offs"].build(saved_record(root / "data" / "results" / "xsum-cpu", "06"))
    systems = picture.table.query("system not in ['base', 'lead'] and metric == 'rouge1'")
    assert set(systems.query("system == 'random_control'")["variant"]) == {"", "draw=1", "draw=2", "reversed"}
    assert {len(axis.collections[0].get_offsets()) for axis in picture.figure.axes} == {len(systems)}


def test_a_table_keeps_a_formula_as_text(tmp_path):
    save_table(pd.DataFrame({"summary": ["=1+1"], "change": [-1.5], "tiny": [-1e-9]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "summary,change,tiny\n'=1+1,-1.5,0.0\n"


def test_a_figure_that_needs_rouge_and_a_trained_system_is_left_out_without_them(rows, tmp_path):
    scores = {"entity_precision": [0.5], "entity_recall": 0.5, "rouge1": 0.5, "bigrams_copied": 0.5}
    untrained = {"summaries": pd.concat([rows("base", **scores), rows("lead", **scores)])}
    assert not EXHIBITS["trade_offs"].draw(Record(recorded("quick").about, untrained.get), tmp_path)
    assert not any(EXHIBITS[name].draw(recorded("chat-cpu"), tmp_path) for name in ("trade_offs", "cape_figure_2"))
