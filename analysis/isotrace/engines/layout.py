"""The records and numbers of traces/channel.h, which explains them.

tests/checks/test_layout.py compiles every offset and constant here against that header.
"""

from ctypes import Structure, c_char, c_uint32, c_uint64
from enum import IntEnum, IntFlag

from isotrace.sites.layout import MAX_PATH_BYTES

STATUS_REFUSED = 2


class Drawn(IntEnum):
    RANDOMNESS, TIME, PID, BEFORE_RUNS = 1, 2, 4, 8


class Tasks(IntFlag):
    THREADS, FROM_BEFORE, LEFT_AT_END, HANDLER, INTERRUPTED = 1, 2, 4, 8, 16


NO_TASKS = Tasks(0)


class Purpose(IntEnum):
    REFERENCE, CHANGED, CONTROL = range(3)


class RecorderFiles(Structure):
    _fields_ = (
        ("prelude_path", c_char * MAX_PATH_BYTES),
        ("change_path", c_char * MAX_PATH_BYTES),
        ("markings_path", c_char * MAX_PATH_BYTES),
        ("declassified_path", c_char * MAX_PATH_BYTES),
        ("events_path", c_char * MAX_PATH_BYTES),
        ("answered_path", c_char * MAX_PATH_BYTES),
    )


class Change(Structure):
    _fields_ = (("most_stream_bytes", c_uint64), ("purpose", c_uint64))


class Marking(Structure):
    _fields_ = (("address", c_uint64), ("size", c_uint32), ("bits", c_uint32))


class Command(Structure):
    _fields_ = (
        ("detail", c_uint32),
        ("for_memcheck", c_uint32),
        ("is_last", c_uint32),
        ("stream_path", c_char * MAX_PATH_BYTES),
        ("output_path", c_char * MAX_PATH_BYTES),
    )
