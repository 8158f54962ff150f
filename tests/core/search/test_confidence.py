import pytest

from capscout.core.relevance.fit import Fit, Match
from capscout.core.search.decision import confidence


def fit(score, probability=0.9):
    return Fit(Match.PARTIAL, 0.5, "", score=score, probability=probability)


@pytest.mark.parametrize(
    ("best", "rivals", "expected"),
    [
        pytest.param(fit(10), [], "high", id="strong and alone"),
        pytest.param(fit(10), [-3, 5], "high", id="strong and well ahead"),
        pytest.param(fit(10), [9], "medium", id="strong and a little ahead"),
        pytest.param(fit(2, 0.55), [-9], "medium", id="middling"),
        pytest.param(fit(10), [2, 9.9], "low", id="the best two are close"),
        pytest.param(fit(6), [8], "low", id="a rival is closer"),
        pytest.param(fit(0.2, 0.35), [], "low", id="barely a fit"),
    ],
)
def test_confidence_takes_both_a_strong_fit_and_a_lead(best, rivals, expected):
    assert confidence(best, [fit(score) for score in rivals]) == expected


def test_a_rival_that_shares_no_word_is_no_rival():
    assert confidence(fit(1), [Fit(Match.NONE, 0.0, "")]) == "high"
