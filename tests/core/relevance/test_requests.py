"""How a request's wording bears on a skill that is about its subject."""

import pytest

from capscout import Candidate, discover
from capscout.core.relevance.fit import HOOK_FROM
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.core.relevance.tables import conversation_shares, is_known
from capscout.sources import MemorySource

HELM = Candidate(id="h", name="helm-charts", description="Write Helm charts to deploy a service.")
COMMIT = Candidate(
    id="c",
    name="git-commit",
    description="Create a git commit with a conventional message. Use to commit changes.",
)
TASK = "write a helm chart to deploy the service"


def fit(task, candidate=HELM):
    return LexicalMatcher().judge(task, [candidate], 0).fits[0]


@pytest.mark.parametrize(
    "prohibition",
    [
        "Helm is off limits",
        "stay away from Helm",
        "you must not use Helm",
        "I'd rather you didn't use Helm",
        "Helm won't be necessary",
        "you're forbidden from using Helm",
        "keep Helm out of it",
        "Helm should not be used here",
        "under no circumstances use Helm",
        "leave Helm to me",
    ],
)
def test_a_forbidden_product_is_ruled_out_in_any_words(prohibition):
    found = fit(f"deploy the service. {prohibition}")
    assert (found.match, found.reason) == ("none", "the task rules out helm")


@pytest.mark.parametrize(
    "prohibition",
    [
        "but don't use the helm-charts skill",
        "without the helm charts skill",
        "and do not invoke /helm-charts",
        "but skip the helm-charts skill",
        "without using helm-charts",
        "but don't use any skills",
    ],
)
def test_a_forbidden_skill_stays_out_of_a_task_that_it_does(prohibition):
    assert fit(TASK).match == "exact"
    assert fit(f"{TASK}, {prohibition}").match == "none"


@pytest.mark.parametrize(
    "remark", ["the last one was not needed", "don't touch the database", "why is it forbidden?"]
)
def test_other_negations_leave_the_request_standing(remark):
    assert fit(f"{TASK}. {remark}").match != "none"


@pytest.mark.parametrize(
    "task",
    ["use the helm-charts skill on this", "now run /helm-charts", "try ops:helm-charts skill"],
)
def test_a_skill_that_is_called_by_name_is_exact(task):
    assert (fit(task).match, fit(task).probability) == ("exact", 1)


@pytest.mark.parametrize("task", ["commit this", "ok, commit the changes"])
def test_a_terse_request_in_everyday_words_finds_its_skill(task):
    assert fit(task, COMMIT).match != "none"


def test_a_mention_in_passing_is_not_enough_for_the_hook():
    task = "that broke two commits ago, why is the invoice total negative?"
    assert fit(task, COMMIT).probability < HOOK_FROM


def test_the_table_of_conversation_holds_only_public_words():
    assert conversation_shares()["commit"] > conversation_shares().get("helm", 0)
    assert all(map(is_known, conversation_shares()))


@pytest.mark.parametrize(
    "task", ["dump last month's orders to an excel file for finance", "export the orders to excel"]
)
def test_a_request_that_names_a_skills_product_is_likely_enough_for_the_hook(task, shared_rows):
    [row] = (row for row in shared_rows("skills/corpus.jsonl") if row["id"] == "xlsx")
    xlsx = Candidate(**{key: row[key] for key in ("id", "name", "description", "body")})
    assert fit(task, xlsx).probability >= HOOK_FROM
    assert fit("my boss loves excel lol. anyway fix the null check", xlsx).match == "none"


@pytest.mark.parametrize(
    "task", ["write the deploy script, zero helm charts", "just use kubectl, the boss vetoed helm"]
)
def test_a_negative_word_beside_its_name_lowers_a_skills_probability(task):
    plain = task.replace("zero", "two").replace("vetoed", "likes")
    assert fit(task).probability < fit(plain).probability


def test_a_move_away_from_a_product_does_not_rule_out_what_makes_that_move():
    mover = Candidate(id="m", name="leave-yarn", description="Switch a project from Yarn to pnpm.")
    assert fit("switch the project to pnpm instead of yarn", mover).match != "none"
    converter = Candidate(id="t", name="tabs_to_spaces", description="Reindent a file.")
    assert fit("reindent the file with spaces instead of tabs", converter).match != "none"


@pytest.mark.parametrize(
    "task", ["the helm chart works now, thanks", "great, your helm chart looks really good"]
)
def test_praise_for_earlier_work_brings_no_skill(task):
    assert fit(task).match == "none"


@pytest.mark.parametrize(
    "task",
    [
        "don't forget to write the helm chart",
        "do not hesitate to use the helm-charts skill",
        "the helm chart never worked",
        "the helm chart looks good, now write one to deploy the other service",
    ],
)
def test_what_only_sounds_like_a_ban_or_praise_finds_its_skill(task):
    assert fit(task).match != "none"


@pytest.mark.parametrize("task", ["hold off on committing", "wait before you commit"])
def test_a_request_to_wait_is_a_prohibition(task):
    assert fit(task, COMMIT).match == "none"


@pytest.mark.parametrize(
    "prohibition",
    [
        "spare me the helm chart",
        "we quit using helm",
        "helm is banned on these machines",
        "resist the urge to write a helm chart",
        "this doesn't deserve a helm chart",
        "dont use teh helm skill",
    ],
)
@pytest.mark.parametrize("form", ["deploy the service, {}", "{}. just deploy the service"])
def test_an_indirect_prohibition_holds_before_or_after_the_request(form, prohibition):
    assert fit(form.format(prohibition)).probability < HOOK_FROM


@pytest.mark.parametrize(
    "task",
    [
        "Raj already took care of the helm chart. anyway inline that constant",
        "while Sam finishes the helm chart, can you fix the typo in the login label",
        "the helm chart says the limit is 20, so set it to 20",
        "sorry, was stuck in a talk about helm charts. which branch am I on?",
    ],
)
def test_an_aside_about_its_subject_does_not_bring_a_skill(task):
    assert fit(task).probability < HOOK_FROM


@pytest.mark.parametrize(
    "task",
    [
        "my boss wants a helm chart for the service by noon",
        "we have no helm chart yet, write one",
        "why not use a helm chart to deploy it?",
        "Raj already took care of the database. anyway write the helm chart",
    ],
)
def test_a_request_in_the_words_of_an_aside_or_a_ban_finds_its_skill(task):
    assert fit(task).probability >= HOOK_FROM


@pytest.mark.parametrize("prohibition", ["don't use helm", "but skip the helm-charts skill"])
async def test_a_prohibition_holds_for_every_step(prohibition):
    task = "summarize the release notes, then write a chart to deploy the service"
    sources = [MemorySource([HELM])]
    assert (await discover(task, sources=sources)).steps[1].best.candidate.id == HELM.id
    report = await discover(f"{task}, {prohibition}", sources=sources)
    assert (report.best, [step.best for step in report.steps]) == (None, [None, None])
