"""Many life cycles with seeded random kills, then a full house. Fails if anything is left or grows.

Usage: tests/rig/python -m benchmarks.soak [--cycles 1000] [--seed 1] [--embedded]
"""

import argparse
import collections
import contextlib
import os
import random
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.rig.desktops import UNRULY
from tests.rig.host import Host, rig_processes
from tests.rig.waiting import until

AT_ONCE = 8
PARTS = ("sandboxd-keeper", "sandboxd-leader", "Xvfb", "i3", "dbus-daemon", "at-spi2-registr")
ENDINGS = ("close", "client", "stop", "whole sandbox", "fork server", *PARTS)
ALLOWED_GROWTH = 4 << 20


def strike(host, client, name, ending):
    if ending == "client":
        client.kill()
    elif ending == "daemon":
        with contextlib.suppress(AttributeError):  # It may be dead already.
            host.daemon().kill()
    elif ending == "fork server":
        for process in host.daemon_family():
            if process.name() == "sandboxd-forks":
                process.kill()
    elif ending != "close" and (pid := keeper_of(host, name)):
        keeper = psutil.Process(pid)
        for process in (keeper, *keeper.children(recursive=True)):
            if ending == "stop":
                return process.send_signal(signal.SIGTERM)
            if ending in ("whole sandbox", process.name()):
                process.kill()
    return None


def keeper_of(host, name):
    # The daemon may be killed under this very question.
    with contextlib.suppress(AssertionError):
        return host.sandboxes().get(name, {}).get("Keeper")
    return None


def cycle(host, seed, endings):
    """Starts a desktop, strikes at a random moment, and checks that the client, if it lives, gets a working one."""
    chance, name = random.Random(seed), f"soak-{seed}"
    ending = chance.choice(endings)
    client = host.connect("--sandbox", name, env={"SANDBOXD_LINGER": "0"})
    try:
        started = client.start("launch_app", command=UNRULY, settle=0)
        if chance.random() < 0.6:
            started.result(90)
            client.start("screenshot")
        time.sleep(chance.random() * 0.15)
        with contextlib.suppress(psutil.NoSuchProcess):
            strike(host, client, name, ending)
        if ending not in ("close", "client"):
            # A call may meet the dying desktop, or a dying daemon, and is then told so.
            errors = []
            while not (reply := client.try_call("screenshot")).images:
                errors.append(reply.text)
                assert len(errors) < 4, f"{name} did not recover from the end of {ending}: {errors}"
    finally:
        client.close()
        host.clients.remove(client)
    return ending


def run_cycles(host, seeds, endings):
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return collections.Counter(pool.map(lambda seed: cycle(host, seed, endings), seeds))


def remains(host, baseline):
    links = [link for link in Path("/tmp/.X11-unix").iterdir() if str(host.runtime) in os.path.realpath(link)]
    homes = list(host.home.glob(".local/share/sandboxd/homes/*"))
    strays = rig_processes() - baseline - host.daemon_family()
    return [*strays, *host.scopes(), *host.runtime_files(), *links, *homes]


def settle(host, baseline):
    """Waits until nothing is left. Returns the daemon's descriptors and memory."""
    host.bus_address()
    until(lambda: not remains(host, baseline), what=lambda: f"the end of {remains(host, baseline)}")
    daemon = host.daemon()
    time.sleep(0.5)
    return daemon.num_fds(), daemon.memory_full_info().uss


def fill(host):
    clients = [host.connect(env={"SANDBOXD_SCREEN": f"{700 + index}x500"}) for index in range(65)]
    for first, last in ((0, 50), (50, 64)):
        began = time.monotonic()
        layouts = [client.start("get_screen_layout") for client in clients[first:last]]
        assert [each.result(90).json["virtual"][0] - 700 for each in layouts] == list(range(first, last))
        print(f"{last - first} sandboxes at once: {time.monotonic() - began:.1f} s")
    assert all(client.call("screenshot").images for client in clients[:64])
    assert len({sandbox["Display"] for sandbox in host.sandboxes().values()}) == 64
    refused = clients[64].try_call("screenshot")
    assert refused.is_error
    print(f"The 65th: {refused.text}")
    host.end_test()


def soak(host, cycles, first_seed):
    baseline = rig_processes()
    seeds = iter(range(first_seed, first_seed + 10**6))

    def phase(count, endings):
        began = time.monotonic()
        struck = run_cycles(host, [next(seeds) for _ in range(count)], endings)
        fds, memory = settle(host, baseline)
        print(f"{count} cycles in {time.monotonic() - began:.0f} s: nothing left.", end=" ")
        print(f"Daemon: {fds} descriptors, {memory / 2**20:.1f} MiB. {dict(struck)}", flush=True)
        return fds, memory

    fds, memory = zip(*(phase(cycles // 5, ENDINGS) for _ in range(5)), strict=True)
    assert fds[-1] <= fds[0] + 1, "the daemon's descriptors grew"
    # Garbage that awaits the collector comes and goes, so compare the floors.
    assert min(memory[-2:]) <= min(memory[:2]) + ALLOWED_GROWTH, "the daemon's memory grew"
    print("Now the daemon is killed too.")
    phase(cycles // 10, (*ENDINGS, "daemon"))
    fill(host)
    settle(host, baseline)
    print("Nothing left.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--embedded", action="store_true", help="Run without systemd.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        env = dict(os.environ)
        if options.embedded:
            env = {
                "HOME": folder,
                "XDG_RUNTIME_DIR": folder,
                "PATH": env["PATH"],
                "SANDBOXD_EXIT_AFTER": "1h",
            }
        host = Host(env, systemd=not options.embedded)
        host.cwd = folder
        try:
            soak(host, options.cycles, options.seed * 10**6)
        finally:
            host.stop_daemon()


if __name__ == "__main__":
    main()
