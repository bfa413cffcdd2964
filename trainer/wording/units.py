"""What was done with units, as text."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from edge.core.measures import counted
from trainer.hub.addresses import Listening, is_this_computer_only
from trainer.hub.enrolment import only_local_names, tidy_url
from trainer.hub.stick import Exchanged
from trainer.services.units import Enrolling, Reassigned, Revoked


def lines_of_enrolling(planned: Enrolling) -> list[str]:
    name = planned.vehicle_id
    lines = [
        f"{name} is a new vehicle, and would be created with this unit."
        if planned.is_new_vehicle
        else f"{name} would get a new unit."
    ]
    lines.append(f"The unit would look for this trainer at {' and '.join(planned.urls)}.")
    if planned.other_units:
        lines.append(f"{name} has a unit already, which stays until you revoke it: {', '.join(planned.other_units)}.")
    if planned.allows_positions_again:
        lines.append(f"{name} uploads no positions so far. With this unit, it would.")
    return lines


def warnings_on_urls(urls: Sequence[str], listening: Listening | None = None) -> list[str]:
    """Why a unit may not get through at these addresses."""
    warnings = []
    if all(is_this_computer_only(urlsplit(tidy_url(url)).hostname or "") for url in urls):
        warnings.append("Only a unit on this very computer can use that address. A Pi needs its network address.")
    if only_local_names(urls):
        warnings.append("A unit made with `card` cannot look up a .local name. Give it an IP address too.")
    if listening and (others := listening.on_other_ports(urls)):
        warnings.append(f"Units are taken on port {listening.port}. {others[0]} works only if it is forwarded there.")
    return warnings


def lines_of_revoking(planned: Revoked) -> list[str]:
    """For a dry run."""
    lines = [f"Unit {unit} of {planned.vehicle_id} would be shut out." for unit in planned.unit_ids]
    if planned.unsent_trips:
        lines.append(f"At the last sync, {counted(planned.unsent_trips, 'trip')} had yet to be sent.")
    return [*lines, "The vehicle's trips stay. This cannot be undone: to sync again, a unit must be enrolled anew."]


def lines_of_reassigning(planned: Reassigned) -> list[str]:
    """For a dry run."""
    return [f"{counted(planned.trips, 'trip')} would go to {planned.target_id}."]


def lines_of_revoked(result: Revoked) -> list[str]:
    return [f"Revoked {counted(len(result.unit_ids), 'unit')} of {result.vehicle_id}."]


def lines_of_usb(result: Exchanged) -> list[str]:
    taken, served = counted(result.trips, "new trip"), counted(result.releases, "unit")
    software = f", and new software for {counted(result.software, 'unit')}" if result.software else ""
    return [f"Took {taken}. The stick carries releases for {served}{software}."]


def lines_of_reassigned(result: Reassigned) -> list[str]:
    return [f"Gave {counted(result.trips, 'trip')} to {result.target_id}."]
