"""What a start prints, and the console over TLS, on loopback."""

import hashlib
import ssl
from datetime import UTC, datetime, timedelta

import pytest
import urllib3

from edge.core.errors import SoftpedalError
from tests.support.depot import Depot
from trainer.archive.catalogue import Catalogue
from trainer.console import serving
from trainer.console.access import SessionCookie
from trainer.console.site import LOOPBACK, Site
from trainer.console.tls import Certificate, self_made
from trainer.services import accounts, sign_in

NOW = datetime.now(UTC)


def test_the_first_start_prints_a_link_and_a_fingerprint_that_work_over_tls(tmp_path):
    depot = Depot(tmp_path).start("--console-name", "Depot.example")
    try:
        link, _, fingerprint = (depot.process.stdout.readline().split()[-1] for _ in range(3))
        port, public = int(depot.console.rpartition(":")[2]), depot.home / "keys" / "console.crt"
        assert depot.console == f"https://depot.example:{port}" and depot.link().startswith(depot.console)
        assert hashlib.sha256(ssl.PEM_cert_to_DER_cert(public.read_text())).digest().hex(":").upper() == fingerprint
        pool = urllib3.HTTPSConnectionPool(
            "127.0.0.1", port, ca_certs=public, server_hostname="depot.example", retries=False, timeout=120
        )
        cookie = pool.request("GET", link.removeprefix(depot.console)).headers["Set-Cookie"]
        assert cookie.startswith("__Host-") and cookie.endswith("; Secure")

        def add(host, origin):
            headers = {"Cookie": cookie.partition(";")[0], "Host": f"{host}:{port}", "Origin": f"{origin}:{port}"}
            return pool.request("POST", "/people/add", fields={"name": "Vi", "role": "viewer"}, headers=headers)

        assert add("other.example", "https://other.example").status == 400
        assert add("depot.example", "http://depot.example").status == 403
        assert f"{depot.console}/login/" in add("localhost", "https://localhost").data.decode()
    finally:
        depot.stop()


def test_ctrl_c_stops_the_server_and_is_no_failure(tmp_path):
    depot = Depot(tmp_path).start(errors=tmp_path / "errors")
    # The handshake waits until the units' endpoint is up.
    ssl.get_server_certificate(("127.0.0.1", depot.port))
    assert depot.process.interrupt() == 0
    assert "Aborted" not in (tmp_path / "errors").read_text()


def test_a_start_prints_no_link_into_the_journal_or_once_an_operator_has_a_password(tmp_path, monkeypatch):
    with Catalogue(tmp_path) as catalogue:
        assert serving._way_in(catalogue, "A")[0].startswith("sign in: A/login/")
        out = serving.os.fstat(1)
        monkeypatch.setenv("JOURNAL_STREAM", f"{out.st_dev}:{out.st_ino}")
        assert "login-link" in serving._way_in(catalogue, "A")[0]
        monkeypatch.setattr(sign_in, "hash_of_new", lambda *_: "hash")
        accounts.set_password(catalogue, name="operator", password="")
        assert serving._way_in(catalogue, "A") == []


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.7", "depot.example", "127.0.0.1"])
def test_any_host_that_is_asked_for_means_tls(host, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "Desk")
    assert Site.asked(host, (), None).address(1) == f"https://{'desk' if host in ('0.0.0.0', '::') else host}:1"
    assert Site.asked(None, (), None) == LOOPBACK


@pytest.mark.parametrize("name", ["https://depot", "depot:8480", "*", "a b", ""])
def test_a_name_that_no_browser_would_send_is_refused(name):
    with pytest.raises(SoftpedalError, match="no host's name"):
        Site.asked(None, [name], None)


def test_the_self_made_certificate_changes_only_for_a_new_name_or_near_its_end(tmp_path):
    def made(*names, days=0):
        return self_made(tmp_path, names, NOW + timedelta(days)).fingerprint()

    first = made("a", "192.0.2.7")
    assert made("192.0.2.7") == made("a", days=700) == first
    assert len({first, made("a", "b"), made("a", days=800)}) == 3


def test_the_operators_certificate_is_checked_before_serving_and_gives_the_names(tmp_path):
    own, other = (self_made(tmp_path / name, (f"{name}.example",), NOW).file for name in ("own", "other"))
    expired = self_made(tmp_path / "old", ("a",), NOW - timedelta(900)).file
    assert Site.asked(None, (), Certificate(own.with_suffix(".crt"), own)).names == ("own.example",)
    for files, words in (((own, other), "its own key"), ((own.with_suffix(".crt"),), "key"), ((expired,), "expired")):
        with pytest.raises(SoftpedalError, match=words):
            Site.asked(None, (), Certificate(*files))


def test_two_homes_on_one_computer_have_cookies_of_their_own(tmp_path):
    assert len({SessionCookie(tmp_path / name, LOOPBACK)._name for name in "aab"}) == 2
