"""`doctor`'s check of a maker's profile: which of its signals the car answers."""

from edge.health.verdict import Check
from edge.sensors.profile_reader import Ask, ProfileReader


def check_profile(reader: ProfileReader, ask: Ask) -> Check:
    found, silent = [], []
    for channel, sources in reader.profile.sources.items():
        for _ in sources:
            values = reader.read(ask, channel, [channel])
            if channel in reader.working:
                value = f"{values[channel]:.1f}" if channel in values else "with a sign to be found while driving"
                found.append(f"{channel} {value} ({reader.working[channel].id})")
                break
        else:
            silent.append(channel)
    notes = reader.profile.notes
    if not found:
        advice = "Check that the file is for this model. Some clones cannot send to a maker's addresses."
        return Check("profile", "fail", "the car answers none of its signals", " ".join([advice, *notes]))
    detail = ", ".join(found) + (f"; no value for {', '.join(silent)}" if silent else "")
    if "battery_a" not in reader.profile.sources:
        notes = [*notes, "It has no signal for the battery's current, so kWh need PID 9A from the car."]
    return Check("profile", "ok", detail, " ".join(notes))
