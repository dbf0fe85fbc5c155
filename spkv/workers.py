"""Worker processes, for work in steps so small that threads would only wait for the GIL.

Each worker has a connection of its own, so either side sees at once when the other dies. A
ProcessPoolExecutor can hang then, and it runs the caller's script again in every worker.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue

from spkv.errors import DataError
from spkv.parallel import Piece, Result, set_threads, thread_map, tune_fresh_process


def process_map(function: Callable[[Piece], Result], pieces: Iterable[Piece], count: int) -> Iterator[Result]:
    """Like `thread_map`, on `count` processes. The function, pieces and results must pickle."""
    idle: SimpleQueue[Connection] = SimpleQueue()

    def call(piece: Piece) -> Result:
        connection = idle.get()
        try:
            connection.send((function, piece))
            result = connection.recv()
        except (EOFError, OSError):
            raise DataError("a worker process died, perhaps for lack of memory; --threads 1 uses none") from None
        finally:
            idle.put(connection)
        if isinstance(result, Exception):
            raise result
        return result

    with ExitStack() as stack:
        for _ in range(count):
            idle.put(stack.enter_context(_worker()))
        yield from thread_map(call, pieces)


@contextmanager
def _worker() -> Iterator[Connection]:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}  # with -P: this process's modules, no others
    ours, theirs = Pipe()
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # until the worker can end quietly
    try:
        process = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=theirs.fileno(), env=environment)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        theirs.close()
    with process, ours:  # closing its connection ends it
        yield ours


def _serve(connection: Connection) -> None:
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as in a background job
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    tune_fresh_process()
    set_threads(1)
    while True:
        function, piece = connection.recv()
        try:
            result = function(piece)
        except Exception as error:
            result = error
        connection.send(result)


if __name__ == "__main__":
    with suppress(EOFError, OSError):  # the stage has ended
        _serve(Connection(sys.stdin.fileno()))
