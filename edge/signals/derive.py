"""Runs every signal's step, in the order in which they depend on each other."""

from typing import NamedTuple

from edge.core.readings import Columns
from edge.core.vehicle import Vehicle
from edge.signals import battery, engine, fuel, fuel_type, gear, motion, power, road, size, slope, style, track
from edge.signals.battery import BatteryState
from edge.signals.engine import EngineState
from edge.signals.fuel import FuelState
from edge.signals.gear import GearState
from edge.signals.motion import MotionState
from edge.signals.road import RoadState
from edge.signals.size import SizeState
from edge.signals.slope import SlopeState
from edge.signals.style import StyleState
from edge.signals.track import TrackState


class SignalState(NamedTuple):
    gear: GearState
    track: TrackState = TrackState()
    motion: MotionState = MotionState()
    slope: SlopeState = SlopeState()
    fuel: FuelState = FuelState()
    road: RoadState = RoadState()
    style: StyleState = StyleState()
    engine: EngineState = EngineState()
    battery: BatteryState = BatteryState()
    size: SizeState = SizeState()


def step(state: SignalState, readings: Columns, vehicle: Vehicle) -> tuple[SignalState, Columns]:
    """The readings, with every signal beside them."""
    track_state, motion_state, values = movement(readings, state.track, state.motion)
    slope_state, added = slope.step(state.slope, values)
    values |= added
    body = power.body_of(vehicle)
    values["wheel_kw"] = power.wheel_kw(values["speed_kmh"], values["smooth_accel_ms2"], values["slope_deg"], body)
    engine_state, inputs = engine.step(state.engine, values)
    values |= inputs
    size_state, sizes = size.step(state.size, values, vehicle)
    values |= sizes
    gear_state, gears = gear.step(state.gear, values, vehicle)
    fuel_state, rates = fuel.step(state.fuel, values, vehicle)
    road_state, roads = road.step(state.road, values, vehicle)
    style_state, features = style.step(state.style, values, vehicle)
    battery_state, drawn = battery.step(state.battery, values)
    for found in (gears, rates, roads, features, drawn):
        values |= found
    states = gear_state, track_state, motion_state, slope_state, fuel_state, road_state, style_state, engine_state
    return SignalState(*states, battery_state, size_state), values


def movement(
    readings: Columns,
    track_state: TrackState = TrackState(),  # noqa: B008 - immutable
    motion_state: MotionState = MotionState(),  # noqa: B008
) -> tuple[TrackState, MotionState, Columns]:
    """The signals that need no knowledge of the vehicle, and from which that knowledge is learnt."""
    track_state, moves = track.step(track_state, readings)
    values = readings | moves
    motion_state, speeds = motion.step(motion_state, values)
    values |= speeds
    values["diesel_vote"] = fuel_type.votes(values)
    return track_state, motion_state, values
