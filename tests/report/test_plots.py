import numpy as np
import pandas as pd

from capelab import plots
from capelab.report.comparisons import compare, measured


def test_the_pair_matrix_names_every_sentence_however_long():
    premises = [f"Sentence {number} " + "goes on and on " * 12 for number in range(6)]
    figure = plots.pair_matrix(np.zeros((6, 2, 3)), premises, ["First claim.", "Second claim."])
    assert [label.get_text().split()[1] for label in figure.axes[0].get_yticklabels()] == list("012345")
    plots.plt.close(figure)


def test_a_model_that_names_no_entity_still_gets_its_figure():
    rows = pd.DataFrame({"system": ["base", "cape_pp"], "alpha": [np.nan, 1], "variant": None, "id": "a"})
    rows = rows.assign(entity_precision=np.nan, rouge1=0.5, cover=np.nan)
    table = compare(rows, measured(rows))
    assert table.groupby("metric")["n"].sum().to_dict() == {"entity_precision": 0, "rouge1": 2}
    figure = plots.changes(table, ["entity_precision", "rouge1"], "")
    assert figure.axes[0].get_title().startswith("Entity precision")
    plots.plt.close(figure)


def test_the_lead_sentence_widens_only_the_last_panel_of_the_trade_offs():
    rows = pd.DataFrame({"system": ["base", "cape_pp", "lead"], "alpha": [np.nan, 1, np.nan], "variant": None})
    rows = rows.assign(entity_precision=[0.7, 0.8, 1], rouge1=[0.3, 0.29, 0.1], bigrams_copied=[0.3, 0.32, 1])
    rows = pd.concat(rows.assign(id=name, entity_recall=np.nan) for name in "ab")
    costs = ["rouge1", "entity_recall", "bigrams_copied"]
    figure = plots.trade_offs(compare(rows, ["entity_precision", *costs]), "entity_precision", costs)
    left, right = figure.axes[0].get_xlim()
    assert 10 < left < 29 < 30 < right
    assert figure.axes[2].get_xlim()[1] > 100
    plots.plt.close(figure)
