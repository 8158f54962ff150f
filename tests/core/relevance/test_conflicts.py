import pytest

from capscout import Candidate, discover
from capscout.files.formats.skill import read_skill
from capscout.sources import MemorySource

MD = "md-to-pdf: Convert Markdown files to PDF"
GMAIL = "gmail_send: Send an email through Gmail"
INVOICES = "list_invoices: List a customer's invoices"


async def judged(task, offer, **more):
    name, _, description = offer.partition(": ")
    source = MemorySource([Candidate(id=name, name=name, description=description, **more)])
    [entry] = (await discover(task, sources=[source])).ranked
    return entry.match, entry.breakdown.relevance.reason


@pytest.mark.parametrize("body", ["", "Follow these steps with care. " * 300])
@pytest.mark.parametrize(
    ("offer", "task", "said"),
    [
        (MD, "convert this PDF to Markdown", "from Markdown files to PDF, not from PDF to"),
        (MD, "make Markdown from report.pdf", "it goes from Markdown"),
        ("sweep: Move money from checking to savings", "move 9 from savings to checking", "goes"),
        ("csv2json: Reshapes records", "turn JSON into CSV", "from csv to json"),
        ("up: Upgrade .NET 8 projects to .NET 9", "migrate .NET 9 to .NET 10", "it goes from"),
        ("swap: Replace webpack with Vite", "replace Vite with webpack", "it goes from webpack"),
        (INVOICES, "delete a customer's invoices", "it says 'list', not 'delete'"),
        ("delete_contacts: Delete contacts from the list", "list contacts", "not 'list'"),
        ("mute_channel: Mute a chat channel", "unmute this chat channel", "not 'unmute'"),
        ("encrypt: Encrypt a file with a key", "decrypt a file with a key", "not 'decrypt'"),
        (GMAIL, "send an email through Outlook", "it is for Gmail, not Outlook"),
        ("tuning: Tune slow MySQL queries", "tune slow mongodb queries", "not mongodb"),
        ("readme: Write a README", "do not write a readme", "rules out"),
        ("redux: Manage state with Redux", "manage state without Redux", "rules out redux"),
        ("fix: Fix what is broken", "thanks, that fixed it", "not a task"),
    ],
)
async def test_a_plain_conflict_is_none_and_the_reason_names_it(offer, task, said, body):
    match, reason = await judged(task, offer, body=body)
    assert (match, said in reason) == ("none", True), reason


@pytest.mark.parametrize(
    "scope",
    [
        "DO NOT USE FOR: restoring a dump, replication.",
        "For restoring a dump, see pg-restore.",
        "Use pg-restore for restoring a dump.",
        "Restoring a dump is out of scope.",
        "Restoring a dump is unsupported.",
        "It makes them, not restoring a dump.",
    ],
)
async def test_a_description_marks_its_scope_in_many_ways(scope):
    offer = f"pg-backups: Schedules PostgreSQL backups. {scope}"
    assert (await judged("restoring a PostgreSQL dump", offer))[0] == "none"
    assert (await judged("schedule PostgreSQL backups", offer))[0] == "exact"


@pytest.mark.parametrize(
    ("offer", "task"),
    [
        (MD, "convert notes.md to PDF"),
        ("convert: Convert between Markdown and PDF", "convert this PDF to Markdown"),
        ("convert: Convert CSV to JSON and JSON to CSV", "convert JSON to CSV"),
        ("send_email: Send an email", "send an email through Outlook"),
        ("mail: Send an email through Gmail or Outlook", "send an email through Outlook"),
        (GMAIL, "send Priya an email through Gmail about the 14 invoices from Lisbon"),
        ("invoices: List, create and delete invoices", "delete an invoice"),
        ("deploy: Deploy a service with zero downtime", "deploy the service without downtime"),
        ("builds: Debug a build that does not start", "the build does not start, debug it"),
    ],
)
async def test_what_only_looks_like_a_conflict_is_let_through(offer, task):
    match, reason = await judged(task, offer)
    assert (match != "none", ", not " in reason) == (True, False), reason


async def test_another_object_is_not_exact():
    verdict = await judged("extract images from a PDF", "pdf-tables: Extract tables from PDF files")
    assert (verdict[0], "it is for tables, not images" in verdict[1]) == ("partial", True)


async def test_words_that_swap_places_around_a_preposition_are_not_exact():
    offer = "resolve: Look up the address for a hostname"
    assert (await judged("look up the address for this hostname", offer))[0] == "exact"
    match, reason = await judged("look up the hostname for this address", offer)
    assert (match != "exact", "'address for hostname'" in reason) == (True, True)


async def test_when_to_use_counts_as_the_description_does():
    text = b"---\ndescription: For PDFs\nwhen_to_use: Extract tables from a PDF\n---\nSteps."
    source = MemorySource([read_skill(text, id="x", folder_name="pdf-tables")])
    assert (await discover("extract tables from a PDF", sources=[source])).match == "exact"
