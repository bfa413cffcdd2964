from edge.sensors.wake import WakeSchedule


def tries(volts, moving, seconds=range(7200)):
    schedule, made = WakeSchedule(), []
    schedule.restart(0, at_once=False)
    for now in seconds:
        schedule.note_volts(now, volts(now), parked=True)
        if schedule.due(now, moving):
            schedule.tried(now)
            made.append(now)
    return made


def test_with_gps_to_wake_it_a_parked_car_is_left_alone():
    assert max(tries(lambda now: None, moving=False)) == 320


def test_a_voltage_that_has_moved_is_trusted_to_wake_it():
    assert max(tries(lambda now: 14.1 if now < 3 else 12.5, moving=None)) == 320


def test_a_battery_that_settles_or_a_charger_left_on_wakes_nothing():
    assert max(tries(lambda now: 13.9 - now / 7200, moving=False)) == 320


def test_with_no_hint_at_all_it_asks_rarely():
    made = tries(lambda now: 12.6, moving=None, seconds=range(20_000))
    assert (made[20] - made[19], made[-1] - made[-2]) == (20, 300)


def test_a_voltage_that_rises_slowly_wakes_it():
    assert min(n for n in tries(lambda now: min(14.2, 12.5 + max(now - 999, 0) / 20), moving=False) if n > 320) <= 1010


def test_a_moving_car_is_asked_often():
    assert len(tries(lambda now: None, moving=True, seconds=range(61))) == 12
