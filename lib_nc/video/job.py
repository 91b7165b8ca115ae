"""Running a method over a clip: threads, progress, stopping and resuming."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from PIL import Image

from .excerpt import Excerpt
from .outcome import Progress, Result, UnfinishedError, VideoError
from .pixels import Array, Size, size_of
from .store import Store
from .writer import Writer

Batch = TypeVar("Batch")
EnhanceMany = Callable[[list[Image.Image]], list[Image.Image]]
Sample = Callable[[list[Array]], list[Array]]


class Method(Protocol[Batch]):
    def plan(self, frames: Iterable[Array]) -> Iterator[Batch]:
        """Group the frames. Runs in the reading thread."""

    def paint(self, batch: Batch, sample: Sample) -> tuple[int, Iterable[Array]]:
        """Sample once. Returns how many frames that finishes, and those frames, which the writing thread draws."""


class _StoppedError(Exception):
    pass


@dataclass
class Job:
    enhance: EnhanceMany
    store: Store | None
    progress: Callable[[Progress], object]
    stop: Callable[[], bool]
    sampled: int = 0
    reused: int = 0
    size: Size | None = None
    began: tuple[float, int] = (0, 0)  # the time and the frame from which the pace is measured

    def run(self, method: Method[Batch], excerpt: Excerpt, path: Path, text: Callable[[], str]) -> Result:
        writer = Writer(excerpt, path, text)
        try:
            with closing(writer), suppress(_StoppedError):
                self._pump(method, excerpt, writer)
        except Exception as error:
            raise UnfinishedError(error, self._result(writer)) from error
        except KeyboardInterrupt as interrupt:
            interrupt.args = (self._result(writer),)
            raise
        return self._result(writer)

    def _pump(self, method: Method[Batch], excerpt: Excerpt, writer: Writer) -> None:
        """While one batch is sampled here, the next is read and the last is written. No more are held."""
        batches, done = method.plan(excerpt.frames()), 0
        self._report(0, len(excerpt))
        with ThreadPoolExecutor(2, "calibrated-video") as threads:
            reading, writing = threads.submit(next, batches, None), threads.submit(writer.write, ())
            try:
                while (batch := reading.result()) is not None:
                    reading = threads.submit(next, batches, None)
                    count, frames = method.paint(batch, self._sample)
                    writing.result()
                    writing, done = threads.submit(writer.write, frames), done + count
                    self._report(done, len(excerpt))
            finally:
                writing.result()

    def _report(self, done: int, total: int) -> None:
        now = time.monotonic()
        if self.sampled <= 1:  # reused frames say nothing about the pace, and neither does a model's warm-up
            self.began = now, done
        then, skipped = self.began
        self.progress(
            Progress(done, total, (now - then) / (done - skipped) * (total - done) if done > skipped else None)
        )

    def _sample(self, frames: list[Array]) -> list[Array]:
        self._check_stop()
        index = self.sampled + self.reused
        if self.store and (stacked := self.store.load(index)) is not None:
            self.reused += 1
            return self._one_size(np.split(stacked, len(frames)))
        pictures = self.enhance([Image.fromarray(frame) for frame in frames])
        self._check_stop()  # an interrupted sampler hands back a half-made picture
        if len(pictures) != len(frames):
            raise VideoError(f"enhance was given {len(frames)} frames and returned {len(pictures)}")
        results = self._one_size([np.asarray(picture.convert("RGB")) for picture in pictures])
        self.sampled += 1
        if self.store:
            self.store.save(index, np.concatenate(results))
        return results

    def _check_stop(self) -> None:
        if self.stop():
            raise _StoppedError

    def _one_size(self, results: list[Array]) -> list[Array]:
        for size in map(size_of, results):
            self.size = self.size or size
            if size != self.size:
                raise VideoError(f"enhance must return one size, not {self.size} and then {size}")
        return results

    def _result(self, writer: Writer) -> Result:
        frames = writer.frames_on_disk()
        result = Result(writer.path if frames else None, frames, len(writer.excerpt), self.sampled, self.reused)
        if not frames:
            writer.path.unlink()
        if result.complete and self.store:
            self.store.clear()
        return result
