"""GPX tracks, with speed and course wherever the app has put them."""

from xml.etree import ElementTree

from edge.core.errors import LogError
from edge.core.measures import KMH_PER_MS
from edge.core.readings import CHANNELS
from edge.core.settings import LogSettings
from edge.logs.log import Log, limit_parts
from edge.logs.plain import exported_trip
from edge.tabular.cells import squash
from edge.tabular.number_columns import numbers
from edge.tabular.times import Source, parse_times

NAMESPACE = "urn:softpedal:gpx:1"
MAX_ELEMENTS = 10_000_000
_STANDARD = {"ele": "alt_m", "course": "heading_deg", "bearing": "heading_deg"}
# GPX times are UTC by definition, whether or not they say so.
_UTC = LogSettings(timezone="UTC")


def read(text: str, source: Source) -> list[Log]:
    if "<!ENTITY" in text:
        raise LogError("it declares XML entities, which GPX does not use; export it again")
    elements = text.count("<") - sum(map(text.count, ("</", "<?", "<!")))
    if elements > MAX_ELEMENTS or text.count("=", text.find("<gpx")) > 2 * MAX_ELEMENTS:
        raise LogError(f"it has more than {MAX_ELEMENTS:,} XML elements, or twice as many attributes; split it")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise LogError(f"its XML is broken ({error}); export it again") from error
    logs, tracks = [], root.findall("{*}trk")
    limit_parts(len(tracks))
    for track in tracks:
        points = [_values(point) | point.attrib for point in track.iterfind("{*}trkseg/{*}trkpt")]
        names = {name for point in points for name in point} & {"time", "speed", *CHANNELS}
        if "time" not in names:
            continue
        cells = {name: [point.get(name, "") for point in points] for name in names}
        channels = {name: numbers(cells[name], name) for name in names & CHANNELS.keys()}
        if "speed" in names:
            channels["gps_speed_kmh"] = numbers(cells["speed"], "speed") * KMH_PER_MS
        times = parse_times(cells["time"], _UTC)
        ours = track.find(f"{{*}}extensions/{{{NAMESPACE}}}trip[@trip]")
        if ours is None:
            logs.append(Log(times, channels))
        else:
            logs.append(exported_trip(times, channels, {squash(key): value for key, value in ours.attrib.items()}))
    if not logs:
        raise LogError("it has no track points with times; a planned route cannot be replayed")
    return logs


def _values(point: ElementTree.Element) -> dict[str, str]:
    named = ((element.tag.rpartition("}")[2].lower(), element.text) for element in point.iter())
    return {_STANDARD.get(name, name): text.strip() for name, text in named if text and text.strip()}
