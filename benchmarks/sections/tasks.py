"""Four whole tasks, from an app that is ready until the result exists outside the tools."""

import contextlib
import http.server
import threading
from urllib.parse import parse_qsl

from benchmarks import contenders, documents
from benchmarks.meters import Watch, until
from benchmarks.results import Row
from benchmarks.run import mentions

_LETTER = "Dear Ada, the café opens at nine. 明天见，谢谢！🙂"
_CELLS = ("Count", "12", "30", "=SUM(A2:A3)")
# Label, role and value.
_FIELDS = (
    ("Name", "textbox", "Ada Byron"),
    ("City", "textbox", "London"),
    ("Plan", "combobox", "Yearly"),
    ("Agree", "checkbox", "true"),
)
_FORM = b"""<!doctype html><title>Sign-up</title><form method=post>
<p><label>Name <input name=Name></label><p><label>City <input name=City></label>
<p><label for=plan>Plan</label> <select id=plan name=Plan><option>Monthly<option>Yearly</select>
<p><label><input type=checkbox name=Agree value=true> Agree</label><p><button>Send</button></form>"""


def measure(run):
    for label, kinds, task in (
        ("mousepad: type English, Chinese and an emoji, and save", contenders.ON_DESKTOP, _editor),
        ("gnome-calculator: 12 × 34 by its buttons", contenders.ON_DESKTOP, _calculator),
        ("Calc: cells and a SUM, saved", contenders.ON_DESKTOP, _sheet),
        ("Chromium: fill in and send a form", contenders.IN_BROWSER, _form),
    ):
        rows = Row(label, 3), Row(f"{label.partition(':')[0]}: replies", 2, unit="bytes")
        for kind in contenders.chosen(run, kinds):
            run.sample(rows, kind.name, lambda kind=kind, task=task: _once(run, kind, task), fewest=1)


def _once(run, kind, task):
    """Each sample has a new desktop, server and app."""
    with kind(run) as contender, task(contender) as work:
        before = contender.bytes_received
        with Watch() as watch:
            work()
        return watch, contender.bytes_received - before


@contextlib.contextmanager
def _editor(contender):
    path = contender.run.folder() / "letter.txt"
    path.touch()
    contender.launch("letter.txt", ["mousepad", "--disable-server", str(path)])

    def work():
        contender.write_and_save(_LETTER)
        until(lambda: path.read_text().rstrip("\n") == _LETTER, lambda: f"the file has {path.read_text()!r}")

    yield work


@contextlib.contextmanager
def _calculator(contender):
    contender.launch("Calculator", ["gnome-calculator"])
    yield lambda: mentions("408")(contender.calculate("12×34="))


@contextlib.contextmanager
def _sheet(contender):
    path = contender.run.folder() / "sums.fods"
    contender.launch("LibreOffice Calc", documents.calc(path, []))

    def saved():
        with contextlib.suppress(FileNotFoundError):
            return 'of:=SUM([.A2:.A3])" office:value-type="float" office:value="42"' in path.read_text()

    def work():
        contender.fill_column_and_save(_CELLS)
        until(saved, "the file lacks the sum")

    yield work


@contextlib.contextmanager
def _form(contender):
    posted = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(_FORM if self.command == "GET" else b"<title>Thanks</title>Thanks")

        def do_POST(self):
            posted.append(dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())))
            self.do_GET()

    def work():
        contender.submit_form(_FIELDS)
        wanted = [{label: value for label, _, value in _FIELDS}]
        until(lambda: posted == wanted, lambda: f"the server has {posted}")

    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        contextlib.ExitStack() as stack,
    ):
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        stack.callback(server.shutdown)
        contender.launch("Sign-up", documents.chromium(f"http://127.0.0.1:{server.server_port}/"))
        yield work
