"""Where on the CAN bus a maker's request goes, and the adapter settings that send it there."""

import re
from typing import NamedTuple

# Only identifiers that makers keep for diagnosis. On others, a frame could be taken for a control message.
DIAGNOSTIC_ID = re.compile(r"[67][0-9A-F]{2}|(1[0-9A-F]D[AB][0-9A-F]{2}|17FC00|1DD0[0-9A-F]{2})[0-9A-F]{2}")


class Address(NamedTuple):
    header: str
    """The request's CAN identifier: three hex digits, or eight for 29 bits."""
    reply: str = ""
    """The end of the answer's identifier. Empty takes any."""
    extended: str = ""
    """A first data byte that picks one ECU behind a gateway."""
    tester: str = "F1"
    flow_control: bool = False
    """The adapter must be told how to ask for the rest of a long answer."""
    timeout: str = "32"
    """In the adapter's steps of 4 ms."""

    @property
    def is_long(self) -> bool:
        return len(self.header) == 8

    def settings(self) -> dict[str, str]:
        """Each AT command with its argument, in the order in which they must be sent."""
        wanted = {"CP": self.header[:2]} if self.is_long else {}
        wanted |= {"SH": self.header[-6:], "CRA": self.reply and self.reply.rjust(len(self.header), "X")}
        wanted |= {"CEA": self.extended, "TA": self.tester if self.extended else "F1", "ST": self.timeout}
        if self.flow_control:
            wanted |= {"FCSH": self.header, "FCSD": f"{self.extended}300000"}
        return wanted | {"FCSM": str(int(self.flow_control))}


def everyone(long: bool) -> Address:
    """The address of standard requests, to which every emissions ECU listens."""
    return Address("18DB33F1" if long else "7DF")
