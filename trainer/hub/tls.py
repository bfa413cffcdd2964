"""The certificate that the units' endpoint shows, which can be replaced while it runs."""

import logging
import ssl
from pathlib import Path

log = logging.getLogger(__name__)


def renewing(file: Path) -> ssl.SSLContext:
    """A context that gives each new connection what is in the file now."""
    content, newest = file.read_bytes(), _load(file)

    def choose(connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> int | None:
        nonlocal content, newest
        try:
            if (now := file.read_bytes()) != content:
                content, newest = now, _load(file)
        except OSError as error:
            # The earlier certificate may have leaked, so it does not stand in.
            log.error("Cannot use the certificate in %s: %s", file, error)
            return ssl.ALERT_DESCRIPTION_INTERNAL_ERROR
        connection.context = newest
        return None

    # OpenSSL calls it in every handshake, also where the client names no host.
    (context := _load(file)).sni_callback = choose
    return context


def _load(file: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context
