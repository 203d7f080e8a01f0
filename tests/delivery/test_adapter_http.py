"""`Http` claims only what a real server's answers prove."""

import gzip
import runpy
import socket
import traceback
from pathlib import Path

import pytest
from pydantic import BaseModel

from remit.delivery import Mismatch, NotApplied, Pending
from remit.delivery.adapters import Http, HttpReceipt, HttpRequest
from remit.delivery.adapters.unclear import Unclear
from remit.engine import Failure, Transient
from remit.host.adapter_checks import check_adapter
from support import refused

Bank, Teller = map(runpy.run_path(str(Path(__file__).with_name("adapter_bank.py"))).get, ["Bank", "Teller"])
PAY = HttpRequest(path="payments", body={"cents": 5})
TOKEN = "tok/3n-of-the-bank"


@pytest.fixture
def bank(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Bank() as bank:
        yield bank


@pytest.fixture
def http(bank):
    return Http(bank.url, lookup="payments/{key}", headers={"Authorization": f"Bearer {TOKEN}"})


async def test_send_and_lookup_agree(bank, http):
    receipt = await check_adapter(http, PAY)
    assert [receipt.body] == bank.books
    assert receipt.body["cents"] == 5
    assert {headers["Authorization"] for _, _, headers, _ in bank.seen} == {f"Bearer {TOKEN}"}
    assert http.target == bank.url


async def test_receipt_type_keeps_what_both_answers_share(bank):
    class Payment(BaseModel):
        id: int

    http = Http(bank.url, lookup="payments/{key}", receipt=Payment)
    assert await check_adapter(http, PAY) == Payment(id=1)
    bank.script = [(200, {"other": 1})]
    with pytest.raises(Unclear, match="`id` is missing"):
        http.execute(PAY, "k")


@pytest.mark.parametrize(
    ("statuses", "error"),
    [
        ((400, 401, 403, 404, 410, 422), Failure),
        ((425, 429), Transient),
        ((301, 302, 303, 307, 308, 408, 409, 499, 500, 502, 503, 504), Unclear),
    ],
)
def test_each_status_is_decided_and_no_redirect_is_followed(bank, http, statuses, error):
    for status in statuses:
        bank.script = [(status, b"why", {"Location": "/v1/payments", "Retry-After": "1"})]
        with pytest.raises(error, match=f"HTTP {status} why"):
            http.execute(PAY, "k")
    assert len(bank.seen) == len(statuses)


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ((202,), Pending()),
        ((204,), HttpReceipt()),
        ((200, b"ok \xff"), HttpReceipt(body="ok \ufffd")),
        ((200, b"[NaN]"), HttpReceipt(body="[NaN]")),
        ((200, b'"\\ud800"'), HttpReceipt(body='"\\ud800"')),
        ((200, b"[" * 5000), HttpReceipt(body="[" * 5000)),
        ((200, b"x" * 2_000_000), HttpReceipt(unread=True)),
        ((200, gzip.compress(b"{}"), {"Content-Encoding": "gzip"}), HttpReceipt(unread=True)),
    ],
)
def test_any_success_gives_a_storable_receipt(bank, http, answer, outcome):
    bank.script = [answer]
    assert http.execute(PAY, "k") == outcome


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("Wed, 21 Oct 2015 07:30:00 GMT", 120), ("Wed Oct 21 07:00:00 2015", 0), ("nan", None), ("-1", None)],
)
def test_retry_after_is_honoured_in_both_forms(bank, http, header, seconds):
    bank.script = [(429, b"", {"Retry-After": header, "Date": "Wed, 21 Oct 2015 07:28:00 GMT"})]
    with pytest.raises(Transient) as caught:
        http.execute(PAY, "k")
    assert caught.value.retry_after == seconds


def test_no_connection_is_transient(bank):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(Transient, match="No connection"):
            Http(f"http://127.0.0.1:{deaf.getsockname()[1]}").execute(PAY, "k")


def test_handshake_that_never_ends_is_transient(bank):
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(Transient, match="ConnectTimeout"):
        Http(f"https://127.0.0.1:{mute.getsockname()[1]}", timeout=0.1).execute(PAY, "k")


def test_no_answer_is_unknown_and_the_lookup_settles_it(bank, http):
    bank.script = [Teller.hang_up, Teller.book_and_hang_up]
    for key in ("lost", "a/b c"):
        with pytest.raises(Unclear):
            http.execute(PAY, key)
    assert http.reconcile(PAY, "lost") == NotApplied()
    assert http.reconcile(PAY, "a/b c").body == bank.books[0]


def test_silence_is_unknown(bank):
    bank.script = [Teller.keep_silent]
    with pytest.raises(Unclear, match="ReadTimeout"):
        Http(bank.url, timeout=0.4, settle=0).execute(PAY, "k")


def test_no_connection_or_cookie_is_kept(bank, http):
    bank.script = [(200, b"", {"Set-Cookie": "a=b"})]
    http.execute(PAY, "k1")
    http.execute(PAY, "k2")
    (*_, first), (_, _, headers, second) = bank.seen
    assert first != second
    assert "Cookie" not in headers


@pytest.mark.parametrize(
    "answer", [(200, []), (200, b"<html>"), (200,), (204,), (302,), (401,), (410,), (429,), (500,)]
)
def test_doubtful_lookup_settles_nothing(bank, http, answer):
    bank.script = [answer]
    with pytest.raises(Unclear):
        http.reconcile(PAY, "k")


@pytest.mark.parametrize("body", [{"results": []}, {"object": "list", "data": [], "query": "k"}])
def test_search_that_answers_for_any_key_is_not_taken_for_the_action(bank, http, body):
    bank.script = [(200, body)] * 2
    with pytest.raises(Unclear, match="never used"):
        http.reconcile(PAY, "k")


def test_lookup_can_be_pending_or_find_something_else(bank):
    http = Http(bank.url, lookup="payments/{key}", matches=lambda sent, found: found["cents"] == sent.body["cents"])
    assert http.execute(PAY, "k") == http.reconcile(PAY, "k")
    bank.script = [(202,)]
    assert http.reconcile(PAY, "k") == Pending()
    bank.books[0]["cents"] = 500
    with pytest.raises(Mismatch):
        http.reconcile(PAY, "k")
    assert Http(bank.url).reconcile is None


def test_path_stays_under_the_base(bank, http):
    host = bank.url.removeprefix("http:")
    climbs = [
        "..",
        "../x",
        "a/../../x",
        "%2e%2e/x",
        "%252e%252e/x",
        "..%2fx",
        "..;/x",
        "..%5cx",
        "..\\x",
        "\uff0e\uff0e/x",
    ]
    for path in [*climbs, host, f"http:{host}", "a\r\nX: y", "a#b", "x" * 9000]:
        with pytest.raises(Failure, match="E_REQUEST_REFUSED"):
            http.execute(HttpRequest(path=path), "k")
    assert bank.seen == []
    paths = {"": "/v1", "/a": "/v1/a", "@a": "/v1/@a", "a%2Fb/é?to=../x": "/v1/a%2Fb/%C3%A9?to=../x", "?a": "/v1?a"}
    for path in paths:
        http.execute(HttpRequest(method="DELETE", path=path), "k")
    assert [path for _, path, _, _ in bank.seen] == list(paths.values())


@pytest.mark.parametrize("status", [200, 401, 429, 500])
@pytest.mark.parametrize("settings", [{"headers": lambda: {"X-Api-Key": TOKEN}}, {"auth": ("me", TOKEN)}])
def test_echoed_credentials_are_hidden(bank, settings, status):
    bank.script = [lambda teller: teller.answer(status, {"token": TOKEN, "headers": dict(teller.headers)})]
    try:
        said = repr(Http(bank.url, **settings).execute(PAY, "k"))
    except Exception as error:
        said = "".join(traceback.format_exception(error)) + repr(vars(error))
    headers = bank.seen[0][2]
    assert "***" in said
    assert TOKEN not in said
    assert (headers["X-Api-Key"] or headers["Authorization"]).split()[-1] not in said


def test_broken_headers_function_sends_nothing(bank):
    with pytest.raises(Transient) as caught:
        Http(bank.url, headers=lambda: {"Authorization": f"{TOKEN}\n"}).execute(PAY, "k")
    assert TOKEN not in str(caught.value)
    assert bank.seen == []


@pytest.mark.parametrize(
    "settings",
    [
        *({"base_url": url} for url in ("bank", "ftp://bank", "http://", "http://bank:x", "http://bank/../a", None)),
        *({"base_url": url} for url in ("http://me:s3cret@bank", "http://bank?key=s3cret")),
        *({"lookup": path} for path in ("payments", "{id}", "{key}/{id}", "../{key}", "http://bank/{key}")),
        {"matches": bool},
        {"headers": {"Authorization": "s3cret\n"}},
        {"headers": {"Authorization": None}},
        {"auth": "s3cret"},
        {"key_header": "a b"},
        {"tls": False},
        {"timeout": 0},
        {"idempotent": "no"},
    ],
)
def test_bad_settings_are_refused_without_showing_secrets(settings):
    with refused("E_DEFINITION") as caught:
        Http(**{"base_url": "http://bank", **settings})
    assert "s3cret" not in str(caught.value)


def test_httpx_is_not_imported_before_a_send(bare_project):
    code = "import sys; from remit.delivery.adapters import Http; Http('http://bank'); print('httpx' in sys.modules)"
    assert bare_project.type(f'python -c "{code}"').stdout == "False\n"
