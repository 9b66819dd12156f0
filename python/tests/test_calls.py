"""Progress, cancelling, threads and failures."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dtunet
import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.fixture
def extractor(small_model):
    return dtunet.Extractor(small_model, device="cpu")


def test_progress_counts_up_on_the_calling_thread(extractor, scan):
    told = []
    result = extractor.extract(
        scan, progress=lambda done, total: told.append((done, total, threading.get_ident()))
    )
    windows = result.summary.windows
    assert windows > 1
    assert told == sorted(told)
    assert told[-1] == (windows, windows, threading.get_ident())


def test_an_exception_in_progress_ends_the_call_and_the_extractor_goes_on(extractor, scan):
    wanted = extractor.extract(scan).lumen
    with pytest.raises(ZeroDivisionError):
        extractor.extract(scan, progress=lambda done, total: 1 / 0)
    assert_array_equal(extractor.extract(scan).lumen, wanted)


def test_cancel(extractor, scan):
    with pytest.raises(dtunet.CancelledError):
        extractor.extract(scan, progress=lambda done, total: extractor.cancel())


def test_ctrl_c_from_a_thread_that_runs_meanwhile(extractor, scan):
    started = threading.Event()
    told = []

    def progress(done, total):
        told.append(done / total)
        started.set()

    def interrupt():
        started.wait()
        os.kill(os.getpid(), signal.SIGINT)

    # The other thread then gets its turn only if the call gives up the GIL.
    interval = sys.getswitchinterval()
    # A shell starts its background jobs with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setswitchinterval(1000)
    threading.Thread(target=interrupt, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            extractor.extract(scan, overlap=0.9, mirror=True, progress=progress)
    finally:
        sys.setswitchinterval(interval)
        signal.signal(signal.SIGINT, handler)
    assert told[-1] < 1
    assert extractor.extract(scan).lumen.any()


def test_a_handler_that_does_not_raise_lets_the_call_finish(extractor, scan):
    caught = []
    before = signal.signal(signal.SIGINT, lambda number, frame: caught.append(number))
    try:
        result = extractor.extract(scan, progress=lambda *_: signal.raise_signal(signal.SIGINT))
    finally:
        signal.signal(signal.SIGINT, before)
    assert caught
    assert result.lumen.any()


def test_an_extractor_serves_one_call(extractor, scan):
    with pytest.raises(dtunet.BusyError):
        extractor.extract(scan, progress=lambda done, total: extractor.extract(scan))


def test_extractors_on_several_threads(small_model, scan):
    def lumen(_):
        return dtunet.extract(scan, model=small_model, threads=1).lumen

    with ThreadPoolExecutor(3) as pool:
        for each in pool.map(lumen, range(3)):
            assert_array_equal(each, lumen(None))


def test_a_warning_names_the_callers_line(lumen):
    with pytest.warns(dtunet.ResultWarning, match="centerline") as caught:
        dtunet.evaluate(lumen, dtunet.thin(lumen), lumen.affine)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": "absent.safetensors"}, dtunet.ModelError, "absent.safetensors"),
        ({"model": os.fsdecode(b"\xff")}, dtunet.ModelError, os.fsdecode(b"\xff")),
        ({"model": Path("mr")}, dtunet.ModelError, "/mr"),
        ({"model": b"no model"}, dtunet.ModelError, "."),
        ({"model": "mr\0x"}, ValueError, "null"),
        ({"device": "cuda:99"}, dtunet.DeviceError, "cuda"),
        ({"precision": "fp8"}, ValueError, "fp8"),
        ({"threads": -1}, ValueError, "threads"),
        ({"model": "mr", "method": "best"}, ValueError, "best"),
        ({"model": "mr", "overlap": 2}, ValueError, "overlap"),
        ({"model": "mr", "mask": np.ones((2, 2, 2))}, ValueError, "mask"),
        ({"model": "mr", "memory_limit": 1000}, MemoryError, "limit"),
    ],
)
def test_failures(scan, options, error, message):
    with pytest.raises(error, match=message) as caught:
        dtunet.extract(scan, **options)
    assert isinstance(caught.value, dtunet.Error)
