"""Count what a daemon's workers do, and serve the sums to Prometheus.

No label comes from mail or from a client.
"""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

from spamnb._errors import SpamnbError
from spamnb._serve.listeners import Address, cannot_listen
from spamnb._serve.workers import SharedSums, Workers

if TYPE_CHECKING:
    from prometheus_client import Metric

Gauges = Callable[[], dict[str, tuple[str, float]]]  # a description and a value for each name
_SECONDS = 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0
_TIMED = {  # a description, and the labels
    "verdict": ("Messages judged", ("ham", "unsure", "spam")),
    "correction": ("Requests to learn or forget a message", ("ham", "spam", "forget")),
}
_COUNTERS = {
    "rejections": "Messages refused as spam during SMTP",
    "failures": "Requests that got an error or no verdict",
}
_BUCKETS = range(len(_SECONDS) + 1)
_KEYS: list[object] = [*_COUNTERS, "connections"]
_KEYS += [(event, key) for event, (_, labels) in _TIMED.items() for key in (*labels, *_BUCKETS, "")]
_PLACES = {key: place for place, key in enumerate(_KEYS)}


class Metrics:
    def __init__(self, workers: Workers) -> None:
        self._workers, self._sums = workers, SharedSums(workers, len(_PLACES))
        self._gauges: Gauges = dict

    def count(self, name: str, amount: int = 1) -> None:
        self._sums.add(_PLACES[name], amount)

    def time(self, event: str, label: str, seconds: float) -> None:
        """Count a "verdict" or a "correction", and the time that it took."""
        self._sums.add(_PLACES[event, label])
        self._sums.add(_PLACES[event, bisect_left(_SECONDS, seconds)])
        self._sums.add(_PLACES[event, ""], seconds)

    def total(self, key: object) -> float:
        return self._sums.total(_PLACES[key])

    def serve(self, address: Address, gauges: Gauges) -> Address:
        """Serve the page on a thread, and return where it listens."""
        try:
            from prometheus_client import CollectorRegistry, start_http_server
        except ImportError:
            cure = "pip install 'spamnb[metrics]'"
            raise SpamnbError(f"--metrics needs an extra: {cure}", os.EX_UNAVAILABLE) from None
        registry, self._gauges = CollectorRegistry(), gauges
        registry.register(self)
        try:
            server, _ = start_http_server(address[1], address[0], registry)
        except (OSError, UnicodeError) as error:
            raise cannot_listen(address, error, "--metrics") from None
        host, port = server.socket.getsockname()[:2]
        return host, port

    def collect(self) -> Iterator[Metric]:
        """What the page shows now."""
        from prometheus_client import core

        for event, (text, labels) in _TIMED.items():
            counter = core.CounterMetricFamily(f"spamnb_{event}s", text, labels=["label"])
            for label in labels:
                counter.add_metric([label], self.total((event, label)))
            yield counter
            counts = accumulate(self.total((event, bucket)) for bucket in _BUCKETS)
            buckets = list(zip([*map(str, _SECONDS), "+Inf"], counts, strict=True))
            name, text = f"spamnb_{event}_seconds", "Time from a whole request to its answer"
            yield core.HistogramMetricFamily(name, text, buckets, self.total((event, "")))
        for name, text in _COUNTERS.items():
            yield core.CounterMetricFamily(f"spamnb_{name}", text, self.total(name))
        gauges = {"connections": ("Clients that are connected", self.total("connections"))}
        for name, (text, value) in (gauges | self._gauges()).items():
            yield core.GaugeMetricFamily(f"spamnb_{name}", text, value)
        yield from self._process_metrics()

    def _process_metrics(self) -> Iterator[Metric]:
        """Memory, open files and processor time, summed over the workers."""
        from prometheus_client import ProcessCollector

        pids = self._workers.pids
        found = [ProcessCollector(pid=pid.__int__, registry=None).collect() for pid in pids]
        for first, *others in zip(*filter(None, found), strict=False):
            if first.name != "process_start_time_seconds":
                total = sum(each.samples[0].value for each in (first, *others))
                first.samples[0] = first.samples[0]._replace(value=total)
            yield first
