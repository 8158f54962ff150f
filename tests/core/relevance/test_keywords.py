import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout.core.relevance.keywords import MAX_KEYWORDS, keywords, topics


def test_the_most_telling_words_come_first():
    found = keywords("I would like to use something for my Kubernetes files")
    assert found[0] == "kubernetes"
    assert not {"i", "to", "for", "my"} & set(found)


@pytest.mark.parametrize(
    "private",
    [
        "/home/zelda/ledger",
        "~/zelda",
        "./zelda/ledger",
        "zelda/ledger.txt",
        r"C:\Users\zelda\ledger",
        r"C:\Users\Ann Zelda Ledger\notes",
        "'/srv/Zelda Ledger'",
        "zelda_ledger.py",
        ".zelda",
        "zelda@ledger.example",
        "https://zelda.example/ledger?x=1",
        "zelda.internal",
        "zelda:5432",
        "10.1.2.3",
        "fe80::ab",
        "+1 555 0100",
        "ghp_" + "zelda" * 7,
        "sk-" + "zelda-ledger",
        "AKIA" + "ZELDALEDGERZELDA",
        "zElDaLeDgErzElDa",
        "zelda9ledger4x",
        "123e4567-e89b-12d3-a456-426614174000",
        "ZELDA=ledger",
        "Bearer zelda",
        "password: zelda",
        "password is 'zelda ledger'",
        "/home/张三/文档",
    ],
)
def test_paths_addresses_and_keys_never_get_out(private):
    sent = set(keywords(f"summarise {private} nicely"))
    assert sent - {"password", "bearer"} == {"summarise", "nicely"}


def test_names_that_only_look_private_get_out():
    assert set(keywords("k8s CI/CD for Next.js on S3")) == {"k8s", "ci", "cd", "nextjs", "s3"}
    assert set(keywords("summarise /home/zelda/ledger.pdf")) == {"summarise", "pdf"}
    assert "表格" in keywords("提取PDF中的表格")


def test_a_task_cannot_add_operators_or_qualifiers():
    assert set(keywords('pdf OR NOT "tables" -spam repo:evil/x')) == {"pdf", "tables", "spam"}


@given(st.text())
def test_any_text_gives_a_few_plain_words(task):
    found = keywords(task)
    assert len(found) <= MAX_KEYWORDS
    assert not any(char.isascii() and not char.isalnum() for char in "".join(found))


@pytest.mark.parametrize(
    ("task", "first", "unsent"),
    [
        ("get the weather forecast for Tokyo", ("weather", "forecast"), "tokyo"),
        ("what's the weather forecast in london", ("weather", "forecast"), "london"),
        ("review my pull request for security problems", ("pull", "request"), "my"),
        ("send Alice Kowalczyk the invoice", ("invoice",), "kowalczyk"),
        ("deploy to Kubernetes, not Heroku", ("kubernetes",), "heroku"),
    ],
)
def test_the_capability_leads_and_people_and_places_stay_here(task, first, unsent):
    assert (topics(task)[0], unsent in keywords(task)) == (first, False)


def test_languages_keep_their_names():
    assert set(keywords("port C++ and C#, on .NET, to R")) >= {"cpp", "csharp", "dotnet", "r"}


@pytest.mark.parametrize("secret", ["hunter2", "Summer24", "tr0ub", "swordfish", "sunshine"])
@pytest.mark.parametrize(
    "statement",
    [
        "with password {}",
        "(password {})",
        "Password - {}",
        "pw {}",
        'with password "blue {}"',
        "the password for grafana is {}",
        "the password of the admin user was {}.",
        "my password's {}",
        "the password is now {}",
        "the password, which is {}",
        "I forgot the password, it's {}",
        "change the root password to {}",
        "change the password from {0} to x{0}",
        "{} is the password",
        "use {} as my admin password",
        "the passphrase is correct horse {} staple",
        "log in as admin with {}",
        "login admin / {}",
        "login with admin and {}",
        "user bob, pass {}",
        "his password happens to be {}",
        "use the password I set yesterday, {}, there",
        "the passwords are blue and {}",
        "the api key for stripe is {}",
        "my pasword {}",
        "sqlcmd /P {}",
        "the credentials are admin and {}",
        "with api key {}",
        "using token {}",
        "password {0}, and then type {0} again",
        "password:\n{}",
        "das Passwort ist {}",
        "密码是{}",
        "mysql -u root -p {}",
        "mysql -uroot -p{}",
        "redis-cli -a {}",
        "--db-pass {}",
        "--client-secret '{} x'",
        "-Password {}",
        'PGPASSWORD="a {} b" psql',
        "echo {} | docker login --password-stdin",
        "CREATE USER ann IDENTIFIED BY '{}'",
    ],
)
def test_a_stated_password_is_never_a_keyword(statement, secret):
    sent = keywords(f"connect to postgres, {statement.format(secret)}")
    assert "postgres" in sent
    assert secret.lower() not in " ".join(sent)


@pytest.mark.parametrize("task", ["sign in to jira, try Winter25", "unlock the pdf with qwerty"])
def test_a_task_about_logging_in_sends_only_familiar_words(task):
    assert {"jira", "pdf"} & set(keywords(task))
    assert not {"winter25", "qwerty"} & set(keywords(task))


@pytest.mark.parametrize(
    ("task", "kept"),
    [
        ("find a password manager like bitwarden", {"password", "manager", "bitwarden"}),
        ("add a password reset flow with oauth2", {"password", "reset", "oauth2"}),
        ("hash passwords with bcrypt", {"passwords", "bcrypt"}),
        ("remove the password from report.pdf", {"password", "pdf"}),
        ("chart key metrics and token usage", {"metrics", "token", "usage"}),
        ("set up secret scanning on github", {"secret", "scanning", "github"}),
    ],
)
def test_a_task_about_passwords_keeps_its_keywords(task, kept):
    assert kept <= set(keywords(task))
