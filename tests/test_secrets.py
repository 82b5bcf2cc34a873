"""A URL's password or signature reaches no file, message or exception."""

import re
import traceback
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import distperm
from distperm.urls import public_name, redact

URLS = [
    "http://u:it'sSECRET@{host}/{name}",
    'http://u:a "b SECRET@{host}/{name}',
    "http://{host}/{name}?rcd=attachment;filename*=UTF-8''a b.tsv&Signature=SECRET",
]


@given(st.text("ab1 '\"@/?#:%&=", max_size=8), st.text("ab1 '\"@/?:%&=", max_size=8))
def test_any_secret_is_cut_out(password, query):
    url = f"https://user:{password}SECRET@example.org:8080/a b/e.tsv?k={query}SECRET"
    assume(not re.match(r"\d+(/[^@]*)?\?", password))  # That is a port and a query.
    assert "SECRET" not in public_name(url) + redact(f"Cannot read {url}, so stop.")
    if "?" not in password:  # Otherwise the rest reads as a host and a query.
        assert public_name(url) == "https://example.org:8080/a b/e.tsv"


@pytest.mark.parametrize("url", ["s3://lab/me@home/e.tsv", "http://[::1]:80/a@b", "data/a@b?c"])
def test_a_name_with_no_secret_stays(url):
    assert public_name(url) == url


@pytest.mark.parametrize("url", URLS)
def test_a_run_shows_no_secret(cli, cohort, web, url):
    report = ["--no-report"] * (url != URLS[0])
    said = cli("explain --by c.tsv --out out", url.format(host=web.host, name="e.tsv"), *report)
    assert f"http://{web.host}/e.tsv" in said
    assert "SECRET" not in said
    assert [path for path in Path("out").rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()] == []


@pytest.mark.parametrize("url", URLS)
@pytest.mark.parametrize("status", [None, 503])
def test_an_error_shows_no_secret(cli, cohort, web, url, status):
    web.status, missing = status, url.format(host=web.host, name="no.yaml")
    for call in (
        lambda: distperm.run(missing),
        lambda: distperm.open_result(missing),
        lambda: distperm.explain(missing, by="c.tsv"),
        lambda: distperm.explain("e.tsv", by="c.tsv", samples=missing, out="out"),
        lambda: distperm.explain("e.tsv", by="c.tsv", seed=missing),
    ):
        with pytest.raises(distperm.DistpermError) as caught:
            call()
        assert "SECRET" not in "".join(traceback.format_exception(caught.value)) + repr(caught.value)
