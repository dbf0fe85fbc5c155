"""What all stages share: errors, threads, protection of inputs, resuming, and the closing line."""

import os
import shlex
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click

from spkv import parallel
from spkv.cli.options import DATA, IMPORTED, INPUT, Output, files_behind
from spkv.errors import DataError, OptionError, departures
from spkv.io import stamps
from spkv.io.header import Header
from spkv.io.ownership import require_replaceable
from spkv.io.shards import Job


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


@dataclass
class Run:
    """What a stage's context knows about its call, as `ctx.obj`."""

    stage: str
    words: list[str]
    digest: str = ""  # of the options and inputs
    inputs: stamps.States = field(default_factory=dict)
    outputs: list[Path] = field(default_factory=list)
    arguments: list[Path] = field(default_factory=list)  # the inputs as they were named

    def command(self, shorten: Callable[[str], str] = str) -> str:
        return f"spkv {self.stage} {shlex.join(map(shorten, self.words))}".encode(errors="replace").decode()


class Stage(click.Command):
    """A command whose callback does the work and returns its closing count."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        text = "Most threads to use.  [default: OMP_NUM_THREADS, else the available CPUs]"
        self.params.append(click.Option(["--threads"], type=click.IntRange(1, 1024), metavar="N", help=text))
        if any(param.name == "output" and isinstance(param.type, Output) for param in self.params):
            text = "Do nothing if --resume has made this output from the same inputs and options."
            self.params.append(click.Option(["--resume"], is_flag=True, help=text))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.obj = Run(ctx.command_path.partition(" ")[2], list(args))
        return super().parse_args(ctx, args)

    def runs(self, ctx: click.Context) -> list[click.Context]:
        """A context for each output that is resumed on its own."""
        return [ctx]

    def work(self, runs: list[click.Context]) -> str | None:
        return super().invoke(runs[0])

    def invoke(self, ctx: click.Context) -> None:
        start, name, resume = time.monotonic(), ctx.obj.stage, ctx.params.get("resume", False)
        parallel.set_threads(ctx.params["threads"] or parallel.default_threads())
        if "numpy" not in sys.modules:
            parallel.tune_fresh_process()
            sys.unraisablehook = _raise_again
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwind, so that temporary files go
        with plain_errors(name):
            runs = self.runs(ctx)
            for run in runs:
                _survey(run)
            stamps.refuse_overwriting([path for run in runs for path in run.obj.outputs], ctx.obj.inputs)
            if not (due := [run for run in runs if not (resume and _is_current(run))]):
                return
            for run in due:
                _require_replaceable(run)
            departures.clear()
            summary = self.work(due)
            sys.stdout.flush()
            seconds, megabytes = time.monotonic() - start, _peak_megabytes()
            for run in due if resume else []:
                _record(run.params["output"], run.obj, {"seconds": seconds / len(due), "megabytes": megabytes})
        if summary:
            click.echo(f"spkv {name}: {summary} ({seconds:.1f} s, {megabytes:,.0f} MB)", err=True)


def _raise_again(dropped: Any) -> None:
    """Python drops what a signal's handler raises inside a finaliser, and h5py runs those all the time."""
    if not isinstance(error := dropped.exc_value, KeyboardInterrupt | SystemExit):
        return sys.__unraisablehook__(dropped)

    def at_the_next_call(frame: object, event: str, argument: object) -> None:
        if event.endswith("call"):
            raise error  # which also unsets this function

    sys.setprofile(at_the_next_call)


def _survey(ctx: click.Context) -> None:
    """Note the run's files and options, and leave the callback its own parameters."""
    run: Run = ctx.obj
    for name in "threads", "resume":
        ctx.params.pop(name, None)
    job: Job | None = ctx.params.get("job")
    if job:
        ctx.params["output"] = _shard_path(ctx.params["output"], job)
    values = [(param, ctx.params[param.name]) for param in ctx.command.params if param.name in ctx.params]
    run.outputs = [path for param, path in values if isinstance(param.type, Output) and path]
    run.inputs = stamps.states(file for param, value in values for file in files_behind(param.type, value))
    named = [value for param, value in values if param.type in (INPUT, IMPORTED, DATA) and value]
    run.arguments = [Path(path) for value in named for path in (value if isinstance(value, tuple) else [value])]
    options = {param.name: value for param, value in values if not isinstance(param.type, Output)}
    run.digest = stamps.run_digest(run.stage, options | {"job": job and job.total}, run.inputs)


def _require_replaceable(ctx: click.Context) -> None:
    """Before the work, and not only when it is written. A shard must also suit those beside it."""
    for param in ctx.command.params:
        if isinstance(param.type, Output) and (path := ctx.params[param.name]) and str(path) != "-":
            beside = list(path.parent.glob("*-of-*.h5"))[:1] if ctx.params.get("job") else []
            for file in path, *beside:
                require_replaceable(file, param.type.shards if ctx.params.get("job") else param.type.kind)


def _record(output: Path, run: Run, costs: dict[str, float]) -> None:
    folder = output.parent.resolve()
    sources = {os.path.relpath(path.resolve(), folder): stamps.version_of(path) for path in run.arguments}
    facts = {"stage": run.stage, "command": run.command(), "made_from": sources, "departures": departures}
    stamps.record(output, run.outputs, run.inputs, run.digest, facts | costs)


def _is_current(ctx: click.Context) -> bool:
    if current := stamps.is_current(ctx.params["output"], ctx.obj.outputs, ctx.obj.inputs, ctx.obj.digest):
        click.echo(f"spkv {ctx.obj.stage}: {ctx.params['output']} is up to date", err=True)
    return current


def _shard_path(directory: Path, job: Job) -> Path:
    if str(directory) == "-" or directory.is_file():
        raise DataError(f"{directory}: with --job the output must be a directory")
    return directory / job.shard_name


def _peak_megabytes() -> float:
    if sys.platform == "linux":  # there, getrusage also counts the process that started this one
        return int(Path("/proc/self/status").read_bytes().partition(b"VmHWM:")[2].split()[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def header(kind: str, fingerprint: str, lineage: str, accepts: str = "", **others: str) -> Header:
    """The root attributes for the running stage's output, which may be handed on: so they hold no paths."""
    ctx = click.get_current_context()
    shard, command = job.shard_name if (job := ctx.params.get("job")) else "", ctx.obj.command(stamps.without_paths)
    return replace(Header(kind, fingerprint, lineage, accepts, command, ctx.obj.digest, shard), **others)


@contextmanager
def progress(total: int, unit: str) -> Iterator[Any]:
    """A function to call with each count done; it draws a bar when stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda count: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=f" {unit}", leave=False, delay=0.3) as bar:
        yield bar.update
