"""What would help a vehicle's fuel models. A stored report holds only the names of these remedies."""

from collections.abc import Iterable

from edge.core.errors import Choose, Remedy, Run, SoftpedalError

_REMEDIES: dict[str, Remedy] = {
    "fills": Run("trainer", "fleet import --fills FILE", "calibrate it from full tanks"),
    "displacement": Choose("displacement_l", purpose="use absolute load or manifold pressure when you import its logs"),
}


def with_remedies(message: str, would_help: Iterable[str]) -> SoftpedalError:
    return SoftpedalError(message, *(_REMEDIES[name] for name in would_help))
