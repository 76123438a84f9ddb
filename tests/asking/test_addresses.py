"""Which servers need consent. These tests try the check alone, which has no use for a network."""

import socket

import pytest

from regbayes.asking.server import CONSENT_FLAG, Server
from regbayes.errors import RegBayesError


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    for name in ("socket", "getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("The network was used."))


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("http://localhost:11434", "http://127.0.0.1:11434/v1"),
        ("HTTP://LocalHost:80/v1/", "http://127.0.0.1:80/v1"),
        ("http://0.0.0.0:8080/v1/chat/completions", "http://127.0.0.1:8080/v1"),
        ("http://127.0.0.2/api", "http://127.0.0.2/api"),
        ("https://[::1]:8443", "https://[::1]:8443/v1"),
    ],
)
def test_this_machine_needs_no_consent(given, used):
    assert Server(given, "m").base_url == used


@pytest.mark.parametrize(
    "host",
    [
        *("models.example", "192.0.2.1", "[2001:db8::1]", "localhost.example", "a.localhost"),
        *("127.0.0.1.example", "localhost.", "2130706433", "127.1", "0177.0.0.1", "lоcalhost"),
    ],
)
def test_any_other_address_needs_the_flag(host):
    with pytest.raises(RegBayesError, match=f"would leave this machine.*{CONSENT_FLAG}"):
        Server(f"http://{host}/v1", "m")
    assert not Server(f"http://{host}/v1", "m", may_leave=True).is_local


def test_so_does_a_model_that_a_local_server_passes_on():
    with pytest.raises(RegBayesError, match=CONSENT_FLAG):
        Server("http://localhost:11434", "gpt-oss:120b-cloud")


@pytest.mark.parametrize(
    "url",
    [
        *(
            "http://localhost:secret@models.example",
            "http://localhost/v1?key=secret",
            "",
            "http://",
        ),
        *("localhost:8080", "file:///secret", "http://localhost:secret", "http://local\nhost"),
        *("http://localhost\\.models.example", "http://[::1"),
    ],
)
def test_an_unclear_address_is_refused_and_not_repeated(url):
    with pytest.raises(RegBayesError, match="address") as caught:
        Server(url, "m", may_leave=True)
    assert "secret" not in str(caught.value)


def test_a_key_in_the_place_of_its_variable_is_not_repeated():
    with pytest.raises(RegBayesError, match="not set") as caught:
        Server("http://localhost", "m", key_from="sk-secret")
    assert "secret" not in str(caught.value)
