"""A trainer that units reach by plain calls, for tests in which the network plays no part."""

import hashlib

from edge.core.errors import RefusedError, SyncError
from edge.protocol.messages import Answer, Distress, Hello, decode, encode
from tests.support.depot import Depot
from trainer.archive.catalogue import Catalogue
from trainer.archive.software import wheel_piece
from trainer.hub import unit_requests
from trainer.hub.enrolment import identify
from trainer.hub.unit_reports import take_distress
from trainer.releases.publishing import released_file


class DirectDepot(Depot):
    url = "https://127.0.0.1:1"

    def __init__(self, folder, monkeypatch):
        super().__init__(folder)
        # The doctor first: imported later, it would keep the stand-in for all the tests that follow.
        for module in ("edge.health.doctor", "edge.sync.link"):
            monkeypatch.setattr(f"{module}.reach", lambda enrolment, data: DirectLink(self.home, enrolment))


class DirectLink:
    url = DirectDepot.url

    def __init__(self, home, enrolment):
        self.home, self.token = home, f"{enrolment.unit}.{enrolment.credential}"

    def ask(self, job):
        with Catalogue(self.home) as catalogue:
            if (unit := identify(catalogue, self.token)) is None or unit.revoked:
                raise SyncError("This unit is not known.")
            return job(catalogue, unit)

    def greet(self, hello):
        return decode(
            encode(self.ask(lambda *known: unit_requests.greet(*known, decode(encode(hello), Hello)))), Answer
        )

    def report(self, distress):
        self.ask(lambda *known: take_distress(*known, decode(encode(distress), Distress)))

    def upload(self, data, answer):
        try:
            self.ask(
                lambda *known: unit_requests.take_piece(*known, hashlib.sha256(data).hexdigest(), len(data), 0, data)
            )
        except SyncError as error:
            raise RefusedError(str(error)) from error

    def fetch(self, digest, offset):
        if (piece := wheel_piece(self.home, digest, offset)) is not None:
            return piece
        return self.ask(lambda home, unit: released_file(home, home.vehicle_by_key(unit.vehicle), digest))[offset:]
