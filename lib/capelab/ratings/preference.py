"""Wins, ties and losses by article, the exact sign test, and the size of study that the test needs."""

from bisect import bisect_left

import numpy as np
import pandas as pd
import scipy  # its stats load when they are first used

from capelab.common.errors import StudyError
from capelab.ratings.packet import Packet

_MOST_ARTICLES = 2**17
_SIGNIFICANCE = 0.05
_POWER = 0.8


def article_outcomes(ratings: pd.DataFrame, packet: Packet) -> pd.Series:
    """One outcome for each article of the packet: 1 (CaPE wins), 0, -1, or NaN where nobody has rated it yet.

    The outcome is the sign of the median rating, which is the majority's answer whenever there is a majority.
    Identical summaries are a tie.
    """
    articles = packet.articles.set_index("id")
    medians = ratings.groupby("id")["value"].median().reindex(articles.index).astype(float)
    return np.sign(medians).mask(articles["identical"], 0.0).rename("outcome")


def tally(outcomes: pd.Series) -> dict[str, float]:
    """`sign_test` on one number an article: positive is a win, negative a loss. NaN is counted as `unrated`."""
    counts = sign_test(
        wins=int((outcomes > 0).sum()), ties=int((outcomes == 0).sum()), losses=int((outcomes < 0).sum())
    )
    return counts | {"unrated": int(outcomes.isna().sum())}


def sign_test(*, wins: int, ties: int, losses: int) -> dict[str, float]:
    """The counts, each one's rate with its exact (Clopper-Pearson) 95% interval, and the two-sided exact p-value.

    Keys: articles, wins, ties, losses, win_rate, win_low, win_high, the same three for tie and loss, and p_value.
    Ties count in the rates, and not in the test.
    """
    if any(count < 0 or count % 1 for count in (wins, ties, losses)):
        raise StudyError(f"Wins, ties and losses are counts of articles; got {wins}, {ties} and {losses}.")
    wins, ties, losses = int(wins), int(ties), int(losses)
    total = wins + ties + losses
    result: dict[str, float] = {"articles": total, "wins": wins, "ties": ties, "losses": losses}
    for name, count in (("win", wins), ("tie", ties), ("loss", losses)):
        rate, (low, high) = (
            (count / total, scipy.stats.binomtest(count, total).proportion_ci()) if total else (float("nan"), (0, 1))
        )
        result |= {f"{name}_rate": rate, f"{name}_low": float(low), f"{name}_high": float(high)}
    result["p_value"] = float(scipy.stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    return result


def sign_test_power(articles: int, win_rate: float, loss_rate: float) -> float:
    """The exact chance that a study of `articles` finds the better system better, by the two-sided sign test."""
    _check_rates(win_rate, loss_rate)
    if articles < 0:
        raise StudyError(f"The number of articles cannot be negative; got {articles}.")
    return _average(_power_by_decided(articles, win_rate, loss_rate), articles, win_rate + loss_rate)


def articles_needed(win_rate: float, loss_rate: float) -> int | None:
    """The smallest study whose sign test has 80% power, or None if even 131,072 articles would not do."""
    _check_rates(win_rate, loss_rate)
    if win_rate == loss_rate:
        return None
    decided_rate, most = win_rate + loss_rate, 64
    while sign_test_power(most, win_rate, loss_rate) < _POWER:
        if most == _MOST_ARTICLES:
            return None
        most *= 2
    # An exact test's power is saw-toothed in the sample size. Bisect its rising envelope, then walk up from there.
    by_decided = _power_by_decided(most, win_rate, loss_rate)
    envelope = np.maximum.accumulate(by_decided)
    least = bisect_left(range(most), _POWER, key=lambda size: _average(envelope, size, decided_rate))
    return next(size for size in range(least, most + 1) if _average(by_decided, size, decided_rate) >= _POWER)


def _power_by_decided(most: int, win_rate: float, loss_rate: float) -> np.ndarray:
    """The power given that 0, 1, ... `most` articles are not ties."""
    decided = np.arange(most + 1)
    allowed = scipy.stats.binom.ppf(
        _SIGNIFICANCE / 2, decided, 0.5
    )  # the most that the worse system can win and still be rejected
    allowed -= scipy.stats.binom.cdf(allowed, decided, 0.5) > _SIGNIFICANCE / 2
    worse = min(win_rate, loss_rate) / (win_rate + loss_rate) if win_rate + loss_rate else 0.5
    return scipy.stats.binom.cdf(allowed, decided, worse)


def _average(by_decided: np.ndarray, articles: int, decided_rate: float) -> float:
    return float(
        scipy.stats.binom.pmf(np.arange(articles + 1), articles, min(decided_rate, 1.0)) @ by_decided[: articles + 1]
    )


def _check_rates(win_rate: float, loss_rate: float) -> None:
    if not (win_rate >= 0 and loss_rate >= 0 and win_rate + loss_rate <= 1 + 1e-9):
        raise StudyError(
            f"The win and loss rates are shares of all articles, such as 0.19 and 0.14; got {win_rate} and {loss_rate}."
        )
