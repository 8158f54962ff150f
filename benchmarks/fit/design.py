"""Which features each part of the model takes, and which way each may move it."""

from typing import Any

from benchmarks.fit.training import DOWN, EITHER, UP, Fitted, Signs, Unit


def _signs(up: str = "", down: str = "", either: str = "") -> Signs:
    groups = ((UP, up), (DOWN, down), (EITHER, either))
    return {name: sign for sign, names in groups for name in names.split()}


RANKER = _signs(
    up="""words_mentioned novel_words_mentioned words_early words_related topics_claimed
    description_cosine action_claimed object_covered description_phrases body_phrases
    reference_phrases name_asked use_asked""",
    down="description_length both_long description_padding text_padding conflict",
)
NETWORK = _signs(
    up="essence_mentioned request_claimed use_asked",
    down="""key_terms_unasked action_missing object_missing conflict text_padding
    description_padding""",
    either="task_weight novel_task_weight has_body",
)
LIKENESS = _signs(up="alike alike_passage alike_throughout")


def as_data(model: Fitted) -> dict[str, Any]:
    """Return the model in the form that `capscout.core.relevance.model` reads."""

    def numbers(unit: Unit) -> list[float]:
        return [round(float(each), 4) + 0.0 for each in (unit.bias, *unit.weights.values())]

    return {
        "ranker_inputs": list(model.ranker.weights),
        "ranker": numbers(model.ranker),
        "network_inputs": list(model.direct.weights)[1:],
        "direct": numbers(model.direct),
        "hidden": [numbers(unit) for _, unit in model.hidden],
        "outputs": [round(float(weight), 4) for weight, _ in model.hidden],
    }
