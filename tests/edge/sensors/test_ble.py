"""A BLE-only adapter, behind a fake BlueZ on a message bus of the test's own."""

import json
from contextlib import ExitStack, closing, suppress
from threading import Event, Thread

import pytest

from edge.core.errors import SensorError
from edge.sensors.obd import open_elm
from edge.simulator.adapter import FakeElm
from tests.support.adapter import CAR
from tests.support.daemons import needs, start_message_bus

jeepney = pytest.importorskip("jeepney")
pytestmark = needs("dbus-daemon")
ADDRESS = "66:1E:11:68:98:8B"
DEVICE, STRANGER = "/org/bluez/hci0/dev_66_1E_11_68_98_8B", "/org/bluez/hci0/dev_11_22_33_44_55_66"
TWO_WAY = ("0000fff0", {"0000fff1": ["notify", "write"], "0000fff2": ["write-without-response"]})
ONE_WAY = ("0000ffe0", {"0000ffe1": ["notify", "write"], "0000ffe2": ["write"]})
UPDATER = ("0000fef5", {"8082caa8": ["notify", "write"]})


class FakeBluez(Thread):
    def __init__(self, bus):
        super().__init__(daemon=True)
        self.bus, self.done, self.elm = bus, Event(), FakeElm(values=CAR)
        self.services, self.takes_commands = [UPDATER, TWO_WAY], "0000fff2"
        self.state = {}
        self.transport = self.notifying = None
        self.touched, self.typed = set(), b""

    def run(self):
        while not self.done.is_set():
            with suppress(TimeoutError):
                call = self.bus.receive(timeout=0.02)
                if call.header.message_type.name == "method_call":
                    self.bus.send(self.reply(call))

    def objects(self):
        found = {}
        for device, services in ((STRANGER, [TWO_WAY]), (DEVICE, self.services)):
            for number, (uuid, characteristics) in enumerate(services):
                service = f"{device}/service{number:04}"
                found[service] = {"org.bluez.GattService1": {"UUID": ("s", f"{uuid}-0000-1000-8000-00805f9b34fb")}}
                for name, flags in characteristics.items():
                    properties = {"UUID": ("s", f"{name}-0000-1000-8000-00805f9b34fb"), "Flags": ("as", flags)}
                    found[f"{service}/char{name}"] = {"org.bluez.GattCharacteristic1": properties}
        return found

    def tell(self, path, interface, **changed):
        sender = jeepney.DBusAddress(path, interface="org.freedesktop.DBus.Properties")
        self.bus.send(
            jeepney.new_signal(sender, "PropertiesChanged", "sa{sv}as", (f"org.bluez.{interface}", changed, []))
        )

    def reply(self, call):
        method, path = (call.header.fields[field] for field in (jeepney.HeaderFields.member, jeepney.HeaderFields.path))
        self.touched.add(path)
        if method == "SetDiscoveryFilter":
            self.transport = call.body[0]["Transport"][1]
        elif method == "StartDiscovery" and self.transport == "le":
            self.state = dict.fromkeys(("Paired", "Trusted", "Connected", "ServicesResolved"), False)
        elif method == "Get" and path == DEVICE and call.body[1] in self.state:
            return jeepney.new_method_return(call, "v", (("b", self.state[call.body[1]]),))
        elif method in ("Get", "Pair"):
            return jeepney.new_error(call, "org.freedesktop.DBus.Error.InvalidArgs")
        elif method == "Set" and path == DEVICE:
            self.state[call.body[1]] = True
        elif method in ("Connect", "Disconnect"):
            self.state |= dict.fromkeys(("Connected", "ServicesResolved"), method == "Connect")
        elif method == "GetManagedObjects":
            return jeepney.new_method_return(call, "a{oa{sa{sv}}}", (self.objects(),))
        elif method == "StartNotify":
            self.notifying = path
        elif method == "WriteValue":
            return self.written(call, path)
        return jeepney.new_method_return(call)

    def written(self, call, path):
        data, options = call.body
        flags = self.objects()[path]["org.bluez.GattCharacteristic1"]["Flags"][1]
        flag = {"command": "write-without-response", "request": "write"}[options["type"][1]]
        if not (self.state["Connected"] and path.endswith(self.takes_commands) and flag in flags and len(data) <= 20):
            return jeepney.new_error(call, "org.bluez.Error.Failed")
        *lines, self.typed = (self.typed + data).split(b"\r")
        reply = b"".join(map(self.elm.answer, lines))
        for at in range(0, len(reply), 20):
            self.tell(self.notifying, "GattCharacteristic1", Value=("ay", reply[at : at + 20]))
        return jeepney.new_method_return(call)


@pytest.fixture
def bluez(monkeypatch):
    from jeepney.io.blocking import open_dbus_connection

    for pause in ("protocol_ble.SEARCH_S", "bluetooth.SEARCH_S", "elm.RESET_PAUSE_S"):
        monkeypatch.setattr(f"edge.sensors.{pause}", 0)
    with ExitStack() as stack:
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", address := start_message_bus(stack))
        connection = stack.enter_context(open_dbus_connection(address))
        connection.send_and_get_reply(jeepney.message_bus.RequestName("org.bluez"))
        (fake := FakeBluez(connection)).start()
        yield fake
        fake.done.set()
        fake.join()


@pytest.mark.parametrize(("service", "takes_commands"), [(TWO_WAY, "0000fff2"), (ONE_WAY, "0000ffe1")])
def test_doctor_reads_the_car_at_the_named_address_and_touches_no_other(bluez, cli, service, takes_commands):
    bluez.services, bluez.takes_commands = [UPDATER, service], takes_commands
    adapter, ecu, *_ = json.loads(cli("doctor", "--json", "--obd", f"ble://{ADDRESS.lower()}").stdout)["checks"]
    assert (adapter["status"], ecu["status"]) == ("ok", "ok")
    assert bluez.elm.vin in ecu["detail"]
    assert not any(path.startswith(STRANGER) for path in bluez.touched)


def test_a_unit_set_up_for_bluetooth_finds_out_by_itself_that_its_adapter_is_ble(bluez):
    from jeepney.io.blocking import open_dbus_connection

    from edge.sensors.bluetooth import Pairing

    with open_dbus_connection("SYSTEM") as bus:
        pairing = Pairing(bus, ADDRESS, "1234")
        assert "not in sight" in pairing.attempt()
        assert "is a BLE adapter" in pairing.attempt()
    assert bluez.state["Trusted"]
    with closing(open_elm("/dev/rfcomm0", None, ADDRESS)) as adapter:
        assert adapter.volts() == 14.1


def test_a_device_that_is_no_adapter_is_not_written_to(bluez):
    bluez.services = [UPDATER]
    with pytest.raises(SensorError, match="none of the services"):
        open_elm(f"ble://{ADDRESS}", None)
    assert not any("/char" in path for path in bluez.touched) and not bluez.state["Connected"]


def test_an_absent_adapter_is_named(bluez):
    with pytest.raises(SensorError, match=r"00:00:00:00:00:01 .*not in sight"):
        open_elm("ble://00:00:00:00:00:01", None)


def test_a_dropped_link_is_reported_and_made_again(bluez):
    with closing(open_elm(f"ble://{ADDRESS}", None)) as adapter:
        bluez.state["Connected"] = False
        with pytest.raises(SensorError, match="disconnected"):
            adapter.volts()
    with closing(open_elm(f"ble://{ADDRESS}", None)) as adapter:
        assert adapter.volts() == 14.1
