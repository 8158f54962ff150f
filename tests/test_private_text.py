"""No secret in an address is printed or stored, and the data and cache folders are private."""

import json
import os
import stat
from pathlib import Path

import pytest

from capscout import Settings
from capscout.store import Queue, record_outcome
from tests.making import EXACT, TASK, cli, write_skill
from tests.servers.clawhub import ClawHubServer
from tests.servers.loopback import Server, text_reply
from tests.servers.npm import NpmServer
from tests.sources import test_listing_contracts as listings

ADDRESSES = [
    "http://me:SECRETa@{host}/t/s.git",
    "http://me:SECRETa/SECRETb@{host}/t/s.git",
    "http://me:SECRETa#SECRETb@{host}/t/s.git",
    "http://me:SECRETa@SECRETb@{host}/t/s.git",
    "http://me:12?SECRETa@{host}/t/s.git",
    "http://SECRETa@{host}/t/s.git",
    "http://{host}/t/s.git?private_token=SECRETa",
    "http://{host}/t/s.git//pdf#main?private_token=SECRETa",
    "htp://me:SECRETa@{host}/t/s.git",
    "http:/me:SECRETa@{host}/t/s.git",
    "me:SECRETa@{host}/t/s.git",
]
SOURCES = [
    "github",
    "npm",
    "skills-sh",
    "clawhub",
    "web",
    "mcp-registry",
    "marketplaces",
    "repos",
    "well-known",
    "ard",
]


class Echo(Server):
    """Refuses every request, and quotes it."""

    def answer(self, request):
        return text_reply(f"no such thing: {request.target}", 400)


@pytest.fixture(params=ADDRESSES)
def address(request):
    with Echo() as server:
        yield request.param.format(host=server.url.removeprefix("http://"))


def configure(tables):
    lines = (
        f"sources.{name}.{key} = {json.dumps(value)}"
        for name, table in tables.items()
        for key, value in table.items()
    )
    Path(os.environ["CAPSCOUT_CONFIG"]).write_text("\n".join(lines))


def assert_secret_is_nowhere(*results):
    settings = Settings()
    for result in results:
        assert result.output
        assert "secret" not in result.output.lower().replace("secrets", "")
    for path in (*settings.data_dir.rglob("*"), *settings.cache_dir.rglob("*")):
        assert "SECRET" not in str(path)
        assert not path.is_file() or b"SECRET" not in path.read_bytes(), path


def test_a_targets_secret_is_never_shown(address):
    commands = (["install"], ["install", "--json"], ["inspect"], ["inspect", "--json"])
    assert_secret_is_nowhere(*(cli(*command, address) for command in commands))


def test_a_failing_sources_secret_is_never_shown(address):
    configure({name: {"url": address, "official": False} for name in SOURCES})
    assert_secret_is_nowhere(cli("search", TASK, "--json"), cli("sources"))


@pytest.mark.parametrize("service", listings.SERVICES)
def test_a_working_sources_password_is_never_shown(service):
    name, server, table = service(1)
    with server:
        private = json.dumps(table).replace("http://", "http://me:SECRETa@")
        configure({"github": {"url": server.url}, name: json.loads(private)})
        assert_secret_is_nowhere(cli("search", listings.TASK, "--json"), cli("sources"))
        assert server.requests


@pytest.mark.parametrize(("name", "service"), [("clawhub", ClawHubServer), ("npm", NpmServer)])
def test_a_registrys_password_is_never_shown(name, service):
    with service() as server:
        if name == "npm":
            server.add("pdf", description=TASK, keywords=["claude-code"])
        else:
            server.add("pdf", summary=TASK)
        configure({name: {k: v.replace("//", "//me:SECRETa@") for k, v in server.table.items()}})
        result = cli("search", TASK, "--json")
    assert json.loads(result.stdout)["candidates"]
    assert_secret_is_nowhere(result)


@pytest.mark.parametrize("command", [["store", "pull"], ["store", "status"], ["catalogue", "show"]])
def test_a_store_address_given_as_an_argument_is_not_repeated(command):
    assert_secret_is_nowhere(cli(*command, "postgresql://me:SECRETa@127.0.0.1/team"))


@pytest.mark.parametrize(
    "write",
    [
        lambda: cli("search", TASK),
        lambda: Queue().add(TASK),
        lambda: record_outcome("a", TASK, worked=True),
    ],
)
@pytest.mark.parametrize("existing", [False, True])
def test_the_data_and_cache_folders_are_private(capscout_isolated, write, existing):
    write_skill(capscout_isolated / ".claude/skills", "pdf-tables", EXACT)
    folders = [Settings().data_dir, Settings().cache_dir]
    for folder in folders * existing:
        folder.mkdir()
    for folder in folders * existing:
        folder.chmod(0o755)
    write()
    assert {stat.S_IMODE(each.stat().st_mode) for each in folders if each.exists()} == {0o700}
