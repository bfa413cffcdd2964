"""HTTPS to the one certificate that the unit trusts. Certificate authorities and dates play no part."""

import hashlib
import ssl
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import urllib3

from edge.core.errors import START_TRAINER, OutOfReachError, RefusedError, Run, SyncError
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import (
    MAX_MESSAGE_BYTES,
    PIECE_BYTES,
    Answer,
    Distress,
    Hello,
    KeyLists,
    Receipt,
    Signed,
    as_text,
    decode,
    encode,
)
from edge.protocol.proof import proof
from edge.store.trust_file import take_lists, trust_of

CONNECT_S, REPLY_S = 4.0, 60.0
_WIN_BACK = Run("trainer", "keys replace --restored", "win it back after a backup was restored")


class OtherCertificateError(SyncError):
    """Nothing was sent."""


class Link:
    def __init__(self, url: str, certificate: str, token: str | None) -> None:
        """With no token it is for a stranger, which gets no second try and cannot ask the unit to wait."""
        self.url, address = url, urlsplit(url)
        self._pool = urllib3.HTTPSConnectionPool(
            address.hostname or "",
            address.port,
            timeout=urllib3.Timeout(connect=CONNECT_S, read=REPLY_S if token else CONNECT_S),
            # Every request can be repeated, and the trainer hangs up on a connection that has been idle.
            # `status` is how often to wait as long as a 429 asks.
            retries=urllib3.Retry(
                connect=0, read=1, status=3, other=0, allowed_methods=None, redirect=False, raise_on_status=False
            )
            if token
            else False,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            cert_reqs=ssl.CERT_NONE,
            assert_fingerprint=certificate,
            ssl_minimum_version=ssl.TLSVersion.TLSv1_3,
        )

    def ping(self) -> "Link":
        self.request("GET", "/v1/ping")
        return self

    def greet(self, hello: Hello) -> Answer:
        return decode(self.request("POST", "/v1/hello", encode(hello)), Answer)

    def report(self, distress: Distress) -> None:
        self.request("POST", "/v1/distress", encode(distress))

    def upload(self, data: bytes, answer: Answer) -> None:
        """Returns once the trip is safe on the trainer's disk."""
        digest = hashlib.sha256(data).hexdigest()
        offset = answer.received.get(digest, 0)
        for _ in range(2 * len(data) // PIECE_BYTES + 3):
            receipt = self.send(digest, len(data), offset, data[offset : offset + PIECE_BYTES])
            if receipt.stored:
                return
            offset = receipt.received
        raise SyncError("The upload makes no progress. Does another unit have this one's enrolment?")

    def send(self, digest: str, size: int, offset: int, piece: bytes) -> Receipt:
        return decode(self.request("PUT", f"/v1/uploads/{digest}?size={size}&offset={offset}", piece), Receipt)

    def fetch(self, digest: str, offset: int) -> bytes:
        return self.request("GET", f"/v1/files/{digest}?offset={offset}")

    def request(self, method: str, path: str, body: bytes | None = None) -> bytes:
        try:
            response = self._pool.urlopen(method, path, body, redirect=False, preload_content=False)
            data = response.read(MAX_MESSAGE_BYTES, decode_content=False)
            if response.length_remaining:
                raise urllib3.exceptions.ProtocolError("the answer is cut short or too long")
            response.release_conn()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            if "Fingerprints did not match" in str(error):
                advice = "If the trainer was set up anew, enrol this unit again, by writing its card."
                message = f"{self.url} has another certificate than this unit's trainer. {advice}"
                raise OtherCertificateError(message, _WIN_BACK) from error
            raise OutOfReachError(f"{self.url} does not answer. Check the Wi-Fi.", START_TRAINER) from error
        if response.status != 200:
            kind = RefusedError if response.status in (413, 422) else SyncError
            raise kind(f"The trainer says: {as_text(data[:500].decode(errors='replace'))}")
        return data


def reach(enrolment: Enrolment, data: Path) -> Link:
    """A link to the first of the trainer's addresses to answer. All are tried at once, as contact may be brief."""
    threads = ThreadPoolExecutor(len(enrolment.urls))
    errors = []
    for attempt in as_completed([threads.submit(_connect, enrolment, data, url) for url in enrolment.urls]):
        try:
            return attempt.result()
        except SyncError as error:
            errors.append(error)
    raise min(errors, key=lambda error: isinstance(error, OutOfReachError))


def _connect(enrolment: Enrolment, data: Path, url: str) -> Link:
    trust = trust_of(data, enrolment)
    try:
        return _link(enrolment, url, trust.certificate).ping()
    except OtherCertificateError:
        # A first list rests on the models key, so it must come from the trusted certificate or on a sealed stick.
        if not trust.number:
            raise
        newer = take_lists(data, enrolment, _lists_at(url))
        if newer.certificate == trust.certificate:
            raise
    return _link(enrolment, url, newer.certificate).ping()


def _link(enrolment: Enrolment, url: str, certificate: str) -> Link:
    secret = proof(enrolment.credential, certificate) if enrolment.sends_proof else enrolment.credential
    return Link(url, certificate, f"{enrolment.unit}.{secret}")


def _lists_at(url: str) -> list[Signed]:
    """What a stranger offers as lists of keys. It is told nothing about the unit."""
    address = urlsplit(url)
    with suppress(SyncError, OSError, ValueError, RecursionError):
        shown = ssl.get_server_certificate((address.hostname or "", address.port or 0), timeout=CONNECT_S)
        stranger = Link(url, hashlib.sha256(ssl.PEM_cert_to_DER_cert(shown)).hexdigest(), None)
        return msgspec.msgpack.decode(stranger.request("GET", "/v1/keys"), type=KeyLists)
    return []
