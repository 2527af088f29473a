"""The faults of `make chaos` do what they say."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import pytest

from benchmarks.cluster import network
from benchmarks.cluster.clocks import NativeClock, PythonClock, libfaketime

PORT = 9


def arrivals(sender, receiver, packets=100):
    with receiver.entered(), socket.socket(type=socket.SOCK_DGRAM) as inbox:
        inbox.bind((receiver.address, PORT))
        inbox.settimeout(0.5)
        with sender.entered(), socket.socket(type=socket.SOCK_DGRAM) as outbox:
            for _ in range(packets):
                outbox.sendto(b"x", (receiver.address, PORT))
        arrived = 0
        with suppress(TimeoutError):
            while arrived < packets:
                arrived += len(inbox.recv(1))
        return arrived


async def test_packets_are_lost_only_on_the_routes_named_and_only_meanwhile():
    if obstacle := network.obstacle():
        pytest.skip(f"no network namespaces, as {obstacle}")
    links = socket.if_nameindex()
    with ExitStack() as held:
        own = network.Network(held)
        one, other, outside = own.add_host(), own.add_host(), own.outside
        for sender, receiver in ((one, other), (one, outside), (outside, one)):
            async with own.dropping([(sender, receiver)]):
                assert (arrivals(sender, receiver), arrivals(receiver, sender)) == (0, 100)
            assert arrivals(sender, receiver) == 100
        async with own.dropping([(one, other)], percent=50):
            assert 0 < arrivals(one, other) < 100
        assert socket.if_nameindex() == links


@pytest.mark.parametrize("native", [False, True])
def test_a_running_process_follows_its_clock(tmp_path, native):
    if native and not libfaketime():
        pytest.skip("libfaketime is not installed")
    clock = NativeClock(tmp_path / "clock", libfaketime()) if native else PythonClock(tmp_path / "clock")
    command = [sys.executable, "-uc", "import sys, time\nfor _ in sys.stdin: print(time.time())"]
    with subprocess.Popen(command, env=clock.environment, stdin=-1, stdout=-1, bufsize=0) as process:
        for hours in (0, 5, -5, 0):
            clock.set(hours * 3600)
            process.stdin.write(b"\n")
            assert round((float(process.stdout.readline()) - time.time()) / 3600) == hours
