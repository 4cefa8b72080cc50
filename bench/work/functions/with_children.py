"""Runs a command and waits for every process that it leaves behind, so that the CPU of them all is counted."""

import contextlib
import ctypes
import os
import sys

PR_SET_CHILD_SUBREAPER = 36

if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
    sys.exit("The processes that the command leaves behind cannot be counted.")
code = os.spawnvp(os.P_WAIT, sys.argv[1], sys.argv[1:])
with contextlib.suppress(ChildProcessError):
    while True:
        os.wait()
sys.exit(code)
