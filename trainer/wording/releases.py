"""Releases as text."""

from trainer.services.releases import Released, Releases


def lines_of_releases(result: Releases) -> list[str]:
    return [line_of_release(released) for released in result.released]


def line_of_release(released: Released) -> str:
    if released.back_to is None:
        return f"{released.vehicle_id}: published release {released.sequence}."
    models = f"the models of release {released.back_to}" if released.back_to else "the factory models"
    return f"{released.vehicle_id}: release {released.sequence} has {models}."
