"""What all stages share: errors, threads, protection of inputs, resuming, and the closing line."""

import os
import shlex
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from spkv import parallel
from spkv.cli.options import OUTPUT, files_behind
from spkv.errors import DataError, OptionError
from spkv.io import stamps
from spkv.io.header import Header
from spkv.io.shards import Job

BLAS_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@contextmanager
def plain_errors(name: str) -> Iterator[None]:
    """Bad data ends with one message and status 1."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OptionError as error:
        raise click.UsageError(str(error), click.get_current_context()) from None
    except (DataError, OSError, MemoryError) as error:
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        click.echo(f"spkv {name}: error: {str(message) or 'out of memory'}", err=True)
        sys.exit(1)


class Stage(click.Command):
    """A command whose callback does the work and returns its closing count."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        text = "Most threads to use.  [default: OMP_NUM_THREADS, else the available CPUs]"
        self.params.append(click.Option(["--threads"], type=click.IntRange(1, 1024), metavar="N", help=text))
        if any(param.name == "output" and param.type is OUTPUT for param in self.params):
            text = "Do nothing if --resume has made this output from the same inputs and options."
            self.params.append(click.Option(["--resume"], is_flag=True, help=text))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["name"] = ctx.command_path.partition(" ")[2]
        ctx.meta["command"] = f"spkv {ctx.meta['name']} {shlex.join(args)}".encode(errors="replace").decode()
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        start, name = time.monotonic(), ctx.meta["name"]
        parallel.set_threads(ctx.params.pop("threads") or parallel.default_threads())
        if "numpy" not in sys.modules:  # a fresh process
            os.environ.update(dict.fromkeys(BLAS_THREADS, "1"))  # spkv.parallel owns the threads
            bytes(30 * 2**20)  # freeing one large block makes glibc keep, not unmap, the work buffers that follow
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwind, so that temporary files go
        resume = ctx.params.pop("resume", False)
        with plain_errors(name):
            job: Job | None = ctx.params.get("job")
            if job:
                ctx.params["output"] = _shard_path(ctx.params["output"], job)
            paths = [(param, ctx.params.get(param.name or "")) for param in self.params]
            outputs = [path for param, path in paths if param.type is OUTPUT and path]
            inputs = stamps.states(file for param, value in paths for file in files_behind(param.type, value))
            stamps.refuse_overwriting(outputs, inputs)
            options = {param.name: value for param, value in paths if param.type is not OUTPUT}
            ctx.meta["run"] = stamps.run_digest(name, options | {"job": job and job.total}, inputs)
            if resume and stamps.is_current(ctx.params["output"], outputs, inputs, ctx.meta["run"]):
                click.echo(f"spkv {name}: {ctx.params['output']} is up to date", err=True)
                return
            summary = super().invoke(ctx)
            sys.stdout.flush()
            seconds, megabytes = time.monotonic() - start, _peak_megabytes()
            if resume:
                facts = {"stage": name, "command": ctx.meta["command"], "seconds": seconds, "megabytes": megabytes}
                stamps.record(ctx.params["output"], outputs, ctx.meta["run"], facts)
        if summary:
            click.echo(f"spkv {name}: {summary} ({seconds:.1f} s, {megabytes:,.0f} MB)", err=True)


def _shard_path(directory: Path, job: Job) -> Path:
    if str(directory) == "-" or directory.is_file():
        raise DataError(f"{directory}: with --job the output must be a directory")
    return directory / job.shard_name


def _peak_megabytes() -> float:
    if sys.platform == "linux":  # there, getrusage also counts the process that started this one
        return int(Path("/proc/self/status").read_bytes().partition(b"VmHWM:")[2].split()[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def header(kind: str, fingerprint: str, lineage: str, accepts: str = "") -> Header:
    """The root attributes for the running stage's output."""
    ctx = click.get_current_context()
    job = ctx.params.get("job")
    return Header(
        kind, fingerprint, lineage, accepts, ctx.meta["command"], ctx.meta["run"], job.shard_name if job else ""
    )


@contextmanager
def progress(total: int, unit: str) -> Iterator[Any]:
    """A function to call with each count done; it draws a bar when stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda count: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=f" {unit}", leave=False, delay=0.3) as bar:
        yield bar.update
