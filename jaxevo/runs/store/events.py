"""TensorBoard events of one run: an event a generation, each step once, in order, even across a crash.

TensorBoard's own writer queues events for another thread and checksums them in Python, which takes a tenth of a
generation. So its messages are framed here, and are on disk before the checkpoint that covers them.
"""

import struct
import textwrap
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import google_crc32c
import numpy as np
from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary

_FILES = "events.out.tfevents."  # TensorBoard reads the files of a run in the order of their names.
_BINS = 30


class EventLog:
    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        earlier = sorted(path.glob(f"{_FILES}*"))
        # A resumed run repeats the generations since its checkpoint exactly, so what is logged of them stands.
        self.last_step = max(map(_last_step, earlier), default=0)
        self._path = path / f"{_FILES}{len(earlier):06d}.jaxevo"
        self._unwritten = [Event(wall_time=time.time(), file_version="brain.Event:2")]

    def write(self, first_step: int, columns: Mapping[str, Sequence[float]], extras: Sequence[Summary.Value]) -> None:
        """Log a row of scalars for each step from `first_step` on. The extras go with the last."""
        events, now = [], time.time()
        for step, row in enumerate(zip(*columns.values(), strict=True), first_step):
            if step > self.last_step:
                values = list(map(scalar, columns, row))
                events.append(Event(wall_time=now, step=step, summary=Summary(value=values)))
        if events:
            events[-1].summary.value.extend(extras)
            self._append(events)

    def add(self, step: int, extras: Sequence[Summary.Value]) -> None:
        """Log more for the last step."""
        if extras and step >= self.last_step:
            self._append([Event(wall_time=time.time(), step=step, summary=Summary(value=extras))])

    def _append(self, events: list[Event]) -> None:
        with self._path.open("ab") as file:
            file.write(b"".join(_frame(event.SerializeToString()) for event in self._unwritten + events))
        self._unwritten = []


def scalar(tag: str, value: float) -> Summary.Value:
    return Summary.Value(tag=tag, simple_value=value)


def text(tag: str, content: str) -> Summary.Value:
    value = Summary.Value(tag=tag)
    value.metadata.plugin_data.plugin_name = "text"
    value.tensor.dtype = types_pb2.DT_STRING
    value.tensor.string_val.append(textwrap.indent(content, "    ").encode())  # Indented, Markdown leaves it alone.
    return value


def image(tag: str, png: bytes) -> Summary.Value:
    width, height = struct.unpack(">II", png[16:24])  # A PNG begins with its signature and its header chunk.
    return Summary.Value(tag=tag, image={"width": width, "height": height, "encoded_image_string": png})


def histogram(tag: str, numbers: np.ndarray) -> Summary.Value:
    finite = numbers[np.isfinite(numbers)].astype(float)
    counts, edges = np.histogram(finite, _BINS)
    totals = {"num": len(finite), "sum": finite.sum(), "sum_squares": finite @ finite}
    buckets = {"min": edges[0], "max": edges[-1], "bucket_limit": edges[1:].tolist(), "bucket": counts.tolist()}
    return Summary.Value(tag=tag, histo=totals | buckets)


def read(path: Path) -> Iterator[Event]:
    """The events of one file, up to where a crash may have cut it."""
    with path.open("rb") as file:
        while len(header := file.read(12)) == 12 and header[8:] == _checksum(header[:8]):
            data = file.read(struct.unpack("<Q", header[:8])[0])
            if file.read(4) != _checksum(data):
                return
            yield Event.FromString(data)


def _last_step(path: Path) -> int:
    return max((event.step for event in read(path)), default=0)


def _frame(data: bytes) -> bytes:
    """A TFRecord: the length and the data, each followed by its checksum."""
    length = struct.pack("<Q", len(data))
    return length + _checksum(length) + data + _checksum(data)


def _checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
