import pytest


@pytest.fixture
def matching_nli(tiny, monkeypatch):
    """The folder of an NLI model that entails a claim exactly if the premise contains it."""

    def infer(_, pairs):
        return [[0.99, 0.01, 0.0] if claim in premise else [0.01, 0.98, 0.01] for premise, claim in pairs]

    monkeypatch.setattr("capelab.models.judges.nli.NLIModel._infer", infer)
    return str(tiny("nli").folder)
