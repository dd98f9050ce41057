import psutil
from websockets.sync.client import connect

from tests.rig.waiting import until
from tests.web.dashboard import Dashboard

TICKER = "xterm -e sh -c 'while sleep 0.02; do date +%N | tee -a ticks; done'"


def test_a_changing_screen_does_not_wake_the_leader_once_nobody_looks(host, agent, tmp_path):
    agent.call("launch_app", command=TICKER, settle=60)
    sandbox = host.sandbox_of(agent)
    leader = psutil.Process(sandbox["Leader"])

    def sleeps_through_ten_changes():
        wakings, ticks = leader.num_ctx_switches(), (tmp_path / "ticks").read_text().count("\n")
        until(lambda: (tmp_path / "ticks").read_text().count("\n") > ticks + 10)
        return leader.num_ctx_switches() == wakings

    with Dashboard(host) as dashboard:
        with connect(f"{dashboard.socket_url}live?tile=1&name={sandbox['Name']}", proxy=None) as tile:
            frames = set()
            while len(frames) < 3:
                tile.send("frame")
                frames.add(next(message for message in tile if isinstance(message, bytes)))
            tile.send("frame")
        until(sleeps_through_ten_changes)
