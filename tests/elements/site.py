"""A web server on loopback that records what pages post to it."""

import http.server
import threading


class Site(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages = {}
        self.posts = []
        """Pairs of headers and body."""
        self.change = threading.Event()
        """GET /change is answered once this is set."""
        self._thread = threading.Thread(target=self.serve_forever, args=(0.02,))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.change.set()
        self.shutdown()
        self._thread.join()
        self.server_close()

    def publish(self, html):
        """The address of a new page."""
        path = f"/{len(self.pages)}"
        self.pages[path] = html
        return f"http://127.0.0.1:{self.server_port}{path}"

    def handle_error(self, *_):
        """Browsers drop connections as they please."""


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/change":
            self.server.change.wait()
        self._answer(self.server.pages.get(self.path, ""))

    def do_POST(self):
        self.server.posts.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self._answer("<title>Thanks</title>Received")

    def _answer(self, html):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(html.encode())

    def log_message(self, *_):
        pass
