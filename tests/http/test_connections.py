import shutil
import ssl
import subprocess

import pytest
from yarl import URL

from capscout.http import HttpFailure
from capscout.http.connections import proxy_for
from tests.servers.loopback import Server, json_reply, redirect


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl, to make a certificate")
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    command += " -subj /CN=loopback -addext subjectAltName=IP:127.0.0.1 -keyout - -out -"
    path.write_bytes(subprocess.run(command.split(), capture_output=True, check=True).stdout)
    return path


@pytest.fixture
def secure(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with Server({"/": json_reply({})}, tls=context) as started:
        yield started


async def test_an_unknown_authority_is_refused_with_the_way_out(http, secure):
    with pytest.raises(HttpFailure, match="SSL_CERT_FILE"):
        await http.get(secure.url)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"])
async def test_an_authority_is_taken_from_the_environment(
    http, secure, certificate, monkeypatch, variable
):
    monkeypatch.setenv(variable, str(certificate))
    assert (await http.get(secure.url)).status == 200


async def test_https_does_not_redirect_to_http(http, secure, server, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    secure.routes["/"] = redirect(server.url)
    with pytest.raises(HttpFailure, match="from https to plain http"):
        await http.get(secure.url)
    assert server.requests == []


async def test_a_request_goes_through_the_proxy(http, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    await http.get("http://service.invalid/")
    assert server.requests[0].target == "http://service.invalid/"


def test_no_proxy_and_loopback_go_direct(monkeypatch):
    monkeypatch.setenv("no_proxy", ".corp.invalid")
    assert proxy_for(URL("https://service.invalid"))
    assert proxy_for(URL("https://git.corp.invalid")) is None
    assert proxy_for(URL("https://127.0.0.1")) is None


async def test_netrc_is_not_read(http, server, capscout_isolated):
    (capscout_isolated / ".netrc").write_text("default login me password s3cret\n")
    await http.get(server.url)
    assert "Authorization" not in server.requests[0].headers
