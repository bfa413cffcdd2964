"""HTTPS to the one trainer whose certificate the unit was given. Certificate authorities and dates play no part."""

import hashlib
import ssl
from concurrent.futures import ThreadPoolExecutor, as_completed
from urllib.parse import urlsplit

import urllib3

from edge.core.errors import START_TRAINER, OutOfReachError, RefusedError, SyncError
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import MAX_MESSAGE_BYTES, PIECE_BYTES, Answer, Hello, Receipt, as_text, decode, encode

CONNECT_S, REPLY_S = 4.0, 60.0


class Link:
    def __init__(self, enrolment: Enrolment, url: str) -> None:
        self.url, address = url, urlsplit(url)
        self._pool = urllib3.HTTPSConnectionPool(
            address.hostname or "",
            address.port,
            timeout=urllib3.Timeout(connect=CONNECT_S, read=REPLY_S),
            # Every request can be repeated, and the trainer hangs up on a connection that has been idle.
            # `status` is how often to wait as long as a 429 asks.
            retries=urllib3.Retry(
                connect=0, read=1, status=3, other=0, allowed_methods=None, redirect=False, raise_on_status=False
            ),
            headers={"Authorization": f"Bearer {enrolment.unit}.{enrolment.credential}"},
            cert_reqs=ssl.CERT_NONE,
            assert_fingerprint=enrolment.fingerprint,
            ssl_minimum_version=ssl.TLSVersion.TLSv1_3,
        )

    def ping(self) -> "Link":
        self.request("GET", "/v1/ping")
        return self

    def greet(self, hello: Hello) -> Answer:
        return decode(self.request("POST", "/v1/hello", encode(hello)), Answer)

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
                advice = "If the trainer was set up anew, enrol this unit again."
                raise SyncError(f"{self.url} has another certificate than this unit's trainer. {advice}") from error
            raise OutOfReachError(f"{self.url} does not answer. Check the Wi-Fi.", START_TRAINER) from error
        if response.status != 200:
            kind = RefusedError if response.status in (413, 422) else SyncError
            raise kind(f"The trainer says: {as_text(data[:500].decode(errors='replace'))}")
        return data


def reach(enrolment: Enrolment) -> Link:
    """A link to the first of the trainer's addresses to answer. All are tried at once, as contact may be brief."""
    threads = ThreadPoolExecutor(len(enrolment.urls))
    errors = []
    for attempt in as_completed([threads.submit(Link(enrolment, url).ping) for url in enrolment.urls]):
        try:
            return attempt.result()
        except SyncError as error:
            errors.append(error)
    raise min(errors, key=lambda error: isinstance(error, OutOfReachError))
