"""A bench car's ECUs: the messages with which they answer standard requests."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import nan

from edge.sensors import pids
from edge.sensors.key_off import RUN_TIME_PID
from edge.simulator.pid_bytes import encoded, support_list
from edge.simulator.recorded_car import RecordedCar

ENGINE, GEARBOX = 0, 1


@dataclass
class FakeEcus:
    protocol: str = "6"
    vin: str | None = "1SPDL00BENCH00012"
    fuel_code: int | None = None
    fault_codes: tuple[int, ...] = ()
    ecus: tuple[int, ...] = (ENGINE,)
    takes_batches: bool = True
    values: Mapping[str, float] = field(default_factory=dict)
    """The car offers each channel that is a key here."""
    run_s: int | None = None
    """The time since the engine was started, if the car gives it."""
    dialect: pids.Dialect = pids.CLASSIC
    newer_pids: bool = False
    """Air flow, coolant and intake temperature come as PIDs 66, 67 and 68."""
    maxima: Mapping[int, bytes] = field(default_factory=dict)
    """Its answers to PIDs 4F and 50."""
    recorded: RecordedCar | None = None
    """The ECUs are a real car's. `values` fills in the PIDs that they support and that were not recorded."""

    @property
    def _is_can(self) -> bool:
        return self.protocol in "6789"

    def _messages(self, ecu: int, request: bytes, all_ones: bool) -> list[bytes]:
        if self.dialect == pids.ON_UDS and not request.startswith(b"\x22\xf4"):
            return self._uds_facts(request.hex().upper()) if ecu == self.ecus[0] else []
        if request[0] == self.dialect.service:
            if len(request) > 7 or (len(request) > 2 and not self._is_can):
                return []
            # An ECU may answer in any order.
            prefix = self.dialect.pid_prefix
            asked = list(request[1 + len(prefix) :: 1 + len(prefix)])
            if request.hex().upper() != self.dialect.request(asked):
                return []
            asked = sorted(asked if self.takes_batches else asked[:1], reverse=True)
            found = [(pid, data) for pid in asked if (data := self._pid(ecu, pid)) is not None]
            body = b"".join(prefix + bytes([pid]) + (b"\xff" * len(data) if all_ones else data) for pid, data in found)
            return [bytes([request[0] + 0x40]) + body] if body else []
        if request == b"\x03":
            codes = b"".join(code.to_bytes(2) for code in self.fault_codes if ecu == self.ecus[0])
            if self._is_can:
                return [b"\x43" + bytes([len(codes) // 2]) + codes if codes else b"\x43"]
            return [b"\x43" + codes[at : at + 6].ljust(6, b"\0") for at in range(0, len(codes), 6)]
        if request == b"\x09\x02" and self.vin and ecu == self.ecus[0]:
            if self._is_can:
                return [b"\x49\x02\x01" + self.vin.encode()]
            padded = self.vin.encode().rjust(20, b"\0")
            return [bytes([0x49, 2, part + 1]) + padded[4 * part : 4 * part + 4] for part in range(5)]
        return []

    def _uds_facts(self, request: str) -> list[bytes]:
        if request == "19423308FF":
            return [b"\x59\x42\x33\xff\x1e\x04" + b"".join(b"\x02%b\x00\x08" % c.to_bytes(2) for c in self.fault_codes)]
        return [b"\x62\xf8\x02" + self.vin.encode()] if request == "22F802" and self.vin else []

    def _offered(self, ecu: int) -> set[int]:
        if self.recorded:
            return self.recorded.offers[self._can_id(ecu)]
        if ecu == GEARBOX and ENGINE in self.ecus:
            return {pids.SPEED}
        offered = {pid for pid, entry in pids.PIDS.items() if any(f.channel in self.values for f in entry.fields)}
        offered -= set(pids.NEWER_FORMS.values() if self.newer_pids else pids.NEWER_FORMS)
        offered |= set() if self.run_s is None else {RUN_TIME_PID}
        return offered | {pids.MONITORS, *self.maxima} | ({pids.FUEL_TYPE} if self.fuel_code else set())

    def _pid(self, ecu: int, pid: int) -> bytes | None:
        offered = self._offered(ecu)
        if pid in pids.SUPPORT_LISTS:
            return support_list(pid, offered)
        if pid not in offered:
            return None
        if self.recorded and self.recorded.is_recorded(pid):
            return self.recorded.pid(self._can_id(ecu), pid)
        if pid == pids.MONITORS:
            return bytes([0x80 * bool(self.fault_codes) + len(self.fault_codes), 0, 0, 0])
        if pid == RUN_TIME_PID and self.run_s is not None:
            return self.run_s.to_bytes(2)
        if pid == pids.FUEL_TYPE:
            return bytes([self.fuel_code]) if self.fuel_code else None
        if pid in (pids.MAXIMA, pids.MAF_MAXIMUM):
            return self.maxima.get(pid, bytes(4))
        values = dict(self.values)
        # The gearbox reports a slightly different speed, so that tests can see that the engine's is used.
        if ecu == GEARBOX and ENGINE in self.ecus and not self.recorded:
            values["obd_speed_kmh"] = values.get("obd_speed_kmh", nan) + 3
        return encoded(pid, values, self.maxima) if pid in pids.PIDS else None

    def _can_id(self, ecu: int) -> str:
        if self.recorded:
            return list(self.recorded.offers)[ecu]
        return f"7E{8 + ecu:X}" if self.protocol in "68" else f"18DAF1{0x10 + 8 * ecu:02X}"
