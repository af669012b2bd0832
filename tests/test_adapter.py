"""The committed adapter, against the study that measured it."""

import json
import re

import pytest

from capelab.common import places
from capelab.study import records
from capelab.study.materials import Materials
from capelab.study.profile import load_profile


def test_it_is_small_and_names_the_studys_base():
    config = json.loads((places.ADAPTER / "adapter_config.json").read_bytes())
    assert f"{config['base_model_name_or_path']}@{config['revision']}" == load_profile("xsum-scale").settings.model.name
    assert sum(path.stat().st_size for path in places.ADAPTER.iterdir()) < 5_000_000


@pytest.mark.slow
def test_its_cards_code_writes_the_recorded_summaries(real_data, root, tmp_path, monkeypatch, capsys):
    code = re.search(r"```python\n(.*?)```", (places.ADAPTER / "README.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    loading, _, writing = re.split(r"(article = .*)", code)
    monkeypatch.chdir(root)
    exec(loading, variables := {})
    articles = Materials(load_profile("xsum-scale").settings, tmp_path, real_data).split("test")["document"].head(10)
    for article in articles:
        exec(writing, variables | {"article": article})
    rows = records.read(places.RESULTS / "xsum-scale", "summaries").query("split == 'test' and variant == ''")
    base, lean = (rows[rows["system"] == name].set_index("id")["summary"] for name in ("base", "cape_lean"))
    assert capsys.readouterr().out.splitlines() == list(lean[articles.index]) != list(base[articles.index])
