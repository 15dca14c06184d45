"""The recruiters' far ends, written from their published contracts and served on loopback."""

import threading
from contextlib import contextmanager

from werkzeug.serving import make_server
from werkzeug.wrappers import Request

from tests.conftest import QuietHandler


class StandIn:
    """`faults[operation]` lists what befalls its next calls.

    A fault is "throttle", "down" (an error before acting), "lost" (an error after acting), or a function,
    which is run after acting and before answering.
    """

    def __init__(self):
        self.faults, self.calls = {}, []
        self._one_at_a_time = threading.Lock()

    @Request.application
    def __call__(self, request):
        operation, act = self.route(request)
        with self._one_at_a_time:
            self.calls.append(operation)
            fault = self.faults[operation].pop(0) if self.faults.get(operation) else None
            if fault == "throttle":
                return self.throttled()
            reply = None if fault == "down" else act()
        if callable(fault):
            fault()
        return self.broken() if fault in ("down", "lost") else reply

    @contextmanager
    def serving(self):
        server = make_server("127.0.0.1", 0, self, threaded=True, request_handler=QuietHandler)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        self.url = f"http://127.0.0.1:{server.port}"
        yield self
        server.shutdown()
        server.server_close()
