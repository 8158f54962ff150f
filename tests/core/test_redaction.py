from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout.core.values.addresses import quote_credentials, redact, redact_text


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("https://SECRET@example.com/t.git", "https://example.com/t.git"),
        ("https://SEC/RET@example.com/t.git", "https://example.com/t.git"),
        ("https://me:123/SECRET@example.com/t.git", "https://example.com/t.git"),
        ("https://me:a@b/SECRET@example.com/t.git", "https://example.com/t.git"),
        ("https://me:a#SECRET@forge/t.git//a@b", "https://forge/t.git//a@b"),
        ("https://me@corp.example:SECRET@forge/t.git", "https://forge/t.git"),
        ("git+ssh://me:SEC/RET@example.com/t.git", "git+ssh://me@example.com/t.git"),
        ("git:HTTPS://me:SECRET@[::1]:8/t.git#main", "git:HTTPS://[::1]:8/t.git#main"),
        ("https://example.com/t.git?private_token=SECRET", "https://example.com/t.git"),
        ("https://example.com/t.git&token=SECRET", "https://example.com/t.git"),
        ("https://example.com/#access_token=SECRET", "https://example.com/"),
        ("example.com/list.json?key=SECRET", "example.com/list.json"),
        ("https//me:SECRET@example.com/t", "https//example.com/t"),
        ("https:/me:SECRET@example.com/t", "https:/example.com/t"),
        ("me:SECRET@example.com/t.git", "example.com/t.git"),
        ("postgresql://db/team password=SECRET", "postgresql://db/team"),
    ],
)
def test_credentials_and_queries_are_removed(address, expected):
    assert redact(address) == expected


@pytest.mark.parametrize(
    "address",
    [
        "git@example.com:team/skills.git",
        "git:git@example.com:team/skills.git//pdf",
        "ssh://git@example.com:2222/team/skills.git",
        "https://github.com/acme/skills@v1.2",
        "git:https://forge:8443/t.git//pdf@0123abc",
        "http://registry:4873/@acme.io/pkg",
        "https://cdn.example.com:8443/npm/pkg@1.2.3/index.json",
        "npm:@acme/pkg@1.0.0-beta.rc",
        "github:acme/skills@main",
        "git:/srv/a@b/why?.git",
        "file:///srv/a@b/why?",
        "C:/Users/a@b.example/skills",
        "./a@b?",
    ],
)
def test_an_address_with_no_secret_is_unchanged(address):
    assert redact(address) == quote_credentials(address) == address


@given(st.text("ab1/#?@:&= é", min_size=1, max_size=12))
def test_any_password_is_hidden_and_survives_quoting(tail):
    address = f"https://me:S{tail}S@git.example.com:8443/team/skills.git"
    assert redact(address) == "https://git.example.com:8443/team/skills.git"
    parts = urlsplit(quote_credentials(address))
    assert (parts.hostname, unquote(parts.password)) == ("git.example.com", f"S{tail}S")


def test_every_address_in_a_message_is_redacted():
    message = "no 'https://a:b/c@one.example/x?t=1': see (ftp://a:b@two.example)."
    assert redact_text(message) == "no 'https://one.example/x': see (ftp://two.example)."
