"""Work for a job's process, which imports this file."""

import os
import threading

from plaxium.errors import Refused


def describe_process(progress):
    niceness = os.nice(0) if hasattr(os, "nice") else None
    return {"process": os.getpid(), "threads": os.environ["OPENBLAS_NUM_THREADS"], "niceness": niceness}


def die(progress):
    os._exit(1)


def refuse(message, progress):
    raise Refused(message)


def stop_half_way(progress):
    progress(1, 2)
    threading.Event().wait()
