import math

import pandas as pd
import pytest

from capelab.report.evidence.comparisons import named


@pytest.fixture
def rows():
    """`rows("cape_pp", 1, rouge1=[0.1, 0.2])` are a system's test rows, for the articles a0, a1 and so on."""

    def make(system, alpha=math.nan, **metrics):
        frame = pd.DataFrame(metrics)
        return named({system: frame.assign(split="test", alpha=alpha, id=[f"a{i}" for i in frame.index])})

    return make
