"""What the encoder's tests share."""

import os
import subprocess
import sys
from itertools import product

from regbayes.runtime.progress import Progress, watched
from regbayes.runtime.threads import Threads

RELEASED = "5405c725ef3e59355272fd0fc79340dd0afea0d735437190040cc097e942680f"
"""The default encoder's checksum in models of formats 1 and 2."""
TEXTS = [
    f"{who} {what}{tail}"
    for who, what, tail in product(
        ["The staff", "Our parcel", "My bill", "Das Café"],
        ["came late", "was wonderful", "cost too much"],
        [".", ", and nobody answered when I rang to ask about it on Monday morning."],
    )
]


def encode(encoder, texts, n_threads=1, listener=None, cancel=None):
    with watched(listener, cancel), Threads(n_threads) as threads:
        return encoder.encode(texts, threads, Progress(enabled=True))


def start_python(program, **variables):
    """Start a program in a new process, with these environment variables besides ours."""
    return subprocess.Popen(
        [sys.executable, "-c", program],
        env={**os.environ, **{name: str(value) for name, value in variables.items()}},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run_python(program, **variables):
    return start_python(program, **variables).communicate()[0]
