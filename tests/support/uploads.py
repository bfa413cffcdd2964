"""Packed trips, sound and not."""

import zlib

import msgspec
import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.core.trip import Setup, Trip
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import decode, encode
from edge.protocol.packing import Column, Series, Upload, pack
from tests.support.helpers import readings

TRIP = Trip("0123456789ab", "live", "", Setup())
PACKED = pack(TRIP, readings(obd_speed_kmh=[1, 5, 9, np.nan, 9, 9, 9, 9], lat=48.1, lon=11.2))


def bomb():
    """Two gigabytes of zeros, as blocks that can be repeated."""
    deflater = zlib.compressobj(9, wbits=-15)
    block = deflater.compress(bytes(2**24)) + deflater.flush(zlib.Z_FULL_FLUSH)
    column = Column(0, zlib.compress(b"\xff", wbits=-15), Series([], [block * 128 + deflater.flush()]))
    return encode(msgspec.structs.replace(decode(PACKED, Upload), columns={"rpm": column}))


KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
ENROLMENT = Enrolment(1, "van", "0" * 12, "0" * 64, [], "0" * 64, [KEY.public_key().public_bytes_raw().hex()])
