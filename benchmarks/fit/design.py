"""Which features each part of the model takes, and which way each may move it."""

from collections.abc import Mapping

UP, DOWN, EITHER = 1, -1, 0
Signs = Mapping[str, int]


def _signs(up: str = "", down: str = "", either: str = "") -> Signs:
    groups = ((UP, up), (DOWN, down), (EITHER, either))
    return {name: sign for sign, names in groups for name in names.split()}


RANKER = _signs(
    up="""words_mentioned novel_words_mentioned words_early words_related topics_claimed
    description_cosine action_claimed object_covered description_phrases body_phrases
    reference_phrases name_asked use_asked""",
    down="description_length description_padding text_padding conflict",
)
NETWORK = _signs(
    up="essence_mentioned request_claimed use_asked",
    down="""key_terms_unasked action_missing object_missing conflict text_padding
    description_padding mentioned_in_passing""",
    either="task_weight novel_task_weight has_body",
)
LIKENESS = _signs(up="alike alike_passage alike_throughout")
