"""A secret never survives the redactor, the hiding of credentials, or a ledger's location."""

import json
import string
from urllib.parse import quote

from fuzz.fuzzing import REFUSED, any_texts, fuzz, json_values, made_of, or_refused
from hypothesis import example
from hypothesis import strategies as st

from remit.engine import RemitError
from remit.engine.credentials import Credentials
from remit.engine.ledger.location import Location
from remit.engine.redaction import redact, redacted, storable
from remit.engine.tools import file_tools, sql_tools

MARK = "Zq9"


def secrets_with(characters):
    """Each stretch has the mark, so that a secret which is hidden only in part shows."""
    return st.lists(st.sampled_from(characters), max_size=3).map(lambda odd: MARK + "".join(c + MARK for c in odd))


hosts = st.sampled_from(["h", "h:80", "[::1]:80", "h/a/b", "h/a?page=2"])
logins = st.builds(
    "{}://{}:{}@{}".format,
    st.sampled_from(["https", "postgresql+psycopg"]),
    st.sampled_from(["", "ann", "a.b%40c"]),
    secrets_with("!$&'()*+,;=:%@#") | secrets_with("/?#:") | st.just(f"{MARK}/{MARK}@{MARK}"),
    hosts,
)
queries = st.builds(
    "{}{}={}{}".format,
    st.sampled_from(["https://h?", "https://h/a?page=2&", "https://h/#", " /v1/a?", "jdbc:x://h;", "//h://?a&amp;"]),
    st.sampled_from(["token", "X-Amz-Signature", "api_key", "PASSWORD"]),
    secrets_with("!$'()*+,;=:@/?%.-"),
    st.sampled_from(["", "&page=2", "#top"]),
)
around = made_of(" ", "'", '"', ",", "(", ")", ";", "a=", "https://h/a", "https://h:80/?next=", "\n", odd="", most=4)
urls = made_of("://", "/", "?", "&", "#", "=", "@", ":", ";", "'", ".", "a", "key", "1", " ", "*")


@fuzz(around, logins | queries, around, st.booleans())
@example("https://h/a,", f"https://ann:{MARK}@h", "", False)
@example("https://h/?next=", f"https://h?token={MARK}", "", True)
@example("", f"https://h?token={MARK}'{MARK}", "", False)
@example("", f"jdbc:x://h;token={MARK}@{MARK}", "", True)
@example("", f"jdbc:x://h;PASSWORD={MARK}", "", True)
@example("", f"https://ann:{MARK}/{MARK}@{MARK}@h", "", False)
def test_secret_of_a_url_is_hidden_wherever_the_url_stands(before, url, after, as_data):
    assert MARK not in redact(before + url + after, as_data=as_data)


@fuzz(st.lists(logins | queries, min_size=1, unique=True))
@example([f"https://h?token={MARK}", f"https://h?token={MARK}{MARK}"])
def test_data_loses_its_secrets_and_none_of_its_entries(found):
    (clean,) = redacted([{url: [url] for url in found}])
    assert (MARK in json.dumps(clean), len(clean)) == (False, len(found))


@fuzz(json_values, cost=2)
def test_data_without_a_url_is_kept(data):
    assert redacted(data) == data or "/" in json.dumps(data)


@fuzz(urls | any_texts, st.integers(2, 40))
def test_any_text_becomes_storable_and_short(text, most):
    stored = storable(text, most)
    assert b"\0" not in stored.encode()
    assert len(stored) <= most + len(" [9,999 characters cut] ")


@fuzz(secrets_with('+/= "\\é').map(lambda secret: f"{secret}-{MARK}-0"), st.sampled_from(["", "Bearer "]), any_texts)
@example(f"{MARK}+{MARK}-0", "", "")
def test_credential_that_a_server_echoes_is_hidden(token, scheme, other):
    credentials = Credentials({"Authorization": scheme + token})
    for echo in token, quote(token, safe=""), json.dumps(token), repr(token):
        assert MARK not in credentials.hide(f"{other} {echo}").removeprefix(other)
    assert MARK not in json.dumps(credentials.hide_in({token: [{"was": scheme + token}]}))


addresses = st.builds(
    str.format,
    st.sampled_from(
        [
            "postgresql://ann:{}@h/db",
            "postgres://ann:{}@h:5432,g/db?sslmode=require",
            "mysql://ann:{}@h/db",
            "host=h password={}",
        ]
    ),
    secrets_with("!$&'()*+,;=:%@#/? \n"),
) | st.builds("postgresql://h/db?{}={}".format, st.sampled_from(["password", "sslpassword"]), secrets_with("!=:%/?@"))


@fuzz(addresses)
@example(f"host=h password={MARK}\n{MARK}")
@example(f"postgresql://ann:{MARK}@{MARK}?{MARK}@h/db")
@example(f"postgresql://h?password={MARK}@{MARK}")
def test_password_of_a_ledger_or_a_tools_database_is_never_shown(address):
    for show in lambda: (place := Location.find(address), str(place), place.option()), lambda: sql_tools(address, {}):
        try:
            shown = repr(show())
        except RemitError as refusal:
            shown = f"{refusal} {refusal.hint}"
        assert MARK not in shown


places = made_of("postgresql://", "sqlite:///", "://", ":", "@", "/", "?", "~", "a", "1", ",", "[", "]", "%", "\udcff")


@fuzz(places)
@example("\0")
def test_any_address_of_a_ledger_is_refused_or_means_the_same_when_it_is_shown(address):
    if (place := or_refused(Location.find, address)) is not REFUSED and place.is_postgresql:
        assert str(Location.find(str(place))) == str(place)


@fuzz(places)
@example("~a")
@example("~\0")
def test_any_address_of_a_tools_database_is_taken_or_refused(address):
    assert or_refused(sql_tools, address, {}) in ([], REFUSED)


def random_text(length, alphabet=string.ascii_letters + string.digits):
    return st.text(alphabet, min_size=length - 6, max_size=length - 6).map(lambda rest: f"{MARK}X7Y{rest}")


def formed(forms, secrets):
    return st.builds(str.format, st.sampled_from(forms), secrets)


leaks = st.one_of(
    formed(["ghp_{}", "sk-ant-api03-{}", "xoxb-12-{}", "remit_{}", "eyJhbGciOiJI.eyJzdWIiOiIx.{}"], random_text(36)),
    formed(["DB_PASSWORD={}", 'apiKey: "{}"', "'client_secret' = '{}'", "postgres://ann:{}@h/db"], random_text(20)),
    formed(["{}\n", '"{}"', "KEY-----\\n{}\\n"], random_text(64, "aZ0+/") | random_text(70, "aZ0+/")),
)


@fuzz(st.sampled_from(["", "+", "-", "    ", "x = ", "a\n"]), leaks, st.integers(1, 12))
def test_secret_in_an_ordinary_file_is_neither_read_nor_found(tmp_path, before, leak, column):
    (tmp_path / "notes.txt").write_text(text := f"{before}{leak}\nthe end\n")
    _, read_file, search_files = file_tools(tmp_path)
    assert MARK not in repr(or_refused(read_file, None, "notes.txt", 1, column))
    assert search_files(None, MARK + "X7Y") == {"matches": []}
    assert search_files(None, "the end")["matches"][0]["line"] == text.count("\n")
    assert file_tools(tmp_path, secrets=True)[1](None, "notes.txt")["text"] == text
