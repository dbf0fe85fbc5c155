"""Argument types and options that several stages take."""

import inspect
import math
from collections.abc import Callable
from functools import cached_property, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spkv.io.ownership import ANY
from spkv.io.shards import Job
from spkv.io.stamps import files_in

if TYPE_CHECKING:
    from spkv.io.sources import Recording


class Data:
    """A DATA argument. Its audio files count as the stage's inputs."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def recordings(self) -> "list[Recording]":
        from spkv.io.sources import read_data

        return read_data(self.path)


class _DataPath(click.Path):
    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        return value if isinstance(value, Data) else Data(value)


class Output(click.Path):
    """The kind of file that it is, and that its shards are. With ANY, the stage checks when it knows."""

    def __init__(self, kind: str = ANY, shards: str = "") -> None:
        super().__init__(path_type=Path, readable=False)
        self.kind, self.shards = kind, shards or kind


INPUT = click.Path(path_type=Path, readable=False)
FOLDER = click.Path(path_type=Path, readable=False)  # read or filled by the stage in its own way
IMPORTED = click.Path(path_type=Path, readable=False)  # may point to other files
DATA = _DataPath()


def files_behind(kind: click.ParamType, value: Any) -> list[Any]:
    """The files that an argument of this type reads."""
    if kind not in (INPUT, IMPORTED, DATA) or value is None:
        return []
    if isinstance(value, tuple):
        return [file for part in value for file in files_behind(kind, part)]
    if isinstance(value, Data):
        return files_behind(INPUT, value.path) + [file for r in value.recordings for file in r.source.files()]
    if kind is IMPORTED:
        from spkv.io.formats import referenced_files

        return files_behind(INPUT, value) + referenced_files(value)
    return files_in(value)


class Number(click.FloatRange):
    """Click's own ranges let NaN and infinity through."""

    name = "number"

    def convert(self, value: Any, param: Any, ctx: Any) -> float:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number", param, ctx)
        if self.min is not None and (number > 1e9 or 0 < number < self._least):
            self.fail(f"{value} is outside {self._least:g} to 1e9, which is all that float32 can work with", param, ctx)
        return number

    @property
    def _least(self) -> float:
        return 1e-9 if self.min_open else 0


class Whole(click.IntRange):
    name = "integer"

    def convert(self, value: Any, param: Any, ctx: Any) -> int:
        if (number := super().convert(value, param, ctx)) >= 2**63:
            self.fail(f"{value} is too large", param, ctx)
        return number


POSITIVE = Number(0, min_open=True)
COUNT = Whole(1)
NATURAL = Whole(0)


def _job(ctx: click.Context, param: click.Parameter, value: str | None) -> Job | None:
    if value is None:
        return None
    number, _, total = value.partition("/")
    if not (number.isdecimal() and total.isdecimal() and 1 <= int(number) <= int(total) <= 100_000):
        raise click.BadParameter("expected J/N with 1 <= J <= N <= 100000")
    return Job(int(number), int(total))


def _parts(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[str, ...] | None:
    known = ("weights", "means", "variances")
    if value is not None and not set(value.split(",")) <= set(known):
        raise click.BadParameter(f"expected some of {','.join(known)}")
    return None if value is None else tuple(part for part in known if part in value.split(","))


def _costs(ctx: click.Context, param: click.Parameter, value: Any) -> Any:
    def parse(text: str) -> tuple[float, float, float]:
        try:
            miss, false_alarm, prior = map(float, text.split(","))
        except ValueError:
            raise click.BadParameter("expected three numbers, such as 10,1,0.01") from None
        if not (1e-9 <= miss <= 1e9 and 1e-9 <= false_alarm <= 1e9 and 1e-9 <= prior <= 1 - 1e-9):
            raise click.BadParameter("costs must be positive, and the prior between 0 and 1")
        return miss, false_alarm, prior

    return tuple(map(parse, value)) if param.multiple else value and parse(value)


def costs(multiple: bool = False, default: str | None = "10,1,0.01") -> Any:
    text = "Costs of a miss and a false alarm, and the target prior." + " May be repeated." * multiple
    text += "" if default else "  [default: the system's]"
    value = [default] if multiple else default
    return click.option(
        "--costs", metavar="MISS,FA,PRIOR", default=value, multiple=multiple, callback=_costs, help=text
    )


def together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda function: reduce(lambda done, decorator: decorator(done), reversed(decorators), function)


def given(function: Callable[..., Any], method: str, options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set, checked against the parameters of the method's function."""
    parameters = inspect.signature(function).parameters
    chosen = {name: value for name, value in options.items() if value is not None}
    for name in options:
        if name in chosen and name not in parameters:
            raise click.UsageError(f"--{name.replace('_', '-')} does not apply to {method}")
        if name not in chosen and name in parameters and parameters[name].default is inspect.Parameter.empty:
            raise click.UsageError(f"{method} needs --{name.replace('_', '-')}")
    return chosen


def call(function: Callable[..., Any], chosen: dict[str, Any], **facts: Any) -> Any:
    """Call a method's function with the user's options, and those of `facts` that it asks for."""
    parameters = inspect.signature(function).parameters
    return function(**chosen, **{name: value for name, value in facts.items() if name in parameters})


job = click.option("--job", metavar="J/N", callback=_job, help="Do share J of N; the output is a directory of shards.")
seed = click.option("--seed", type=NATURAL, default=0, metavar="N", help="Seed of the random choices.")
enroll = click.option("--enroll", type=INPUT, help="Lines `model recording...`.  [default: one model per recording]")
trials = click.option("--trials", type=INPUT, help="Lines `model test`, or a key.  [default: all pairs]")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
stats = click.option("--stats", type=INPUT, help="Finish from the statistics that the runs with --job wrote.")
channel = click.option("--channel", type=click.IntRange(1, 256), help="Channel to take where none is given, from 1.")
allow_pipes = click.option("--allow-pipes", is_flag=True, help="Run the commands in wav.scp.")
skip_bad = click.option(
    "--skip-bad", is_flag=True, help="Leave unusable recordings out, and list them in the output's name + .skipped."
)
parts = click.option("--parts", callback=_parts, help="fisher, top: any of weights,means,variances.  [default: means]")
kernel_shape = together(
    click.option("--rho", type=POSITIVE, help="Width of a radial kernel.  [default: sqrt(d * mean variance)]"),
    click.option("--degree", type=click.IntRange(1, 20), help="poly: the degree.  [default: 3]"),
    click.option("--offset", type=Number(0), help="poly: added to x.y.  [default: 1]"),
    click.option("--spherical/--no-spherical", default=None, help="Scale to k(x,x) = 1.  [poly: no; product: yes]"),
)
svm_shape = together(
    click.option(
        "--cost", type=POSITIVE, help="C times the impostors' spread.  [default: 1000, a hard margin; frames: 1]"
    ),
    kernel_shape,
)
shrink = click.option(
    "--shrink", is_flag=True, default=None, help="If the data is too small for the size or rank, lower that."
)
max_impostors = click.option("--max-impostors", type=NATURAL, default=0, help="Take this many at random; 0 for all.")
score_column = click.option(
    "--score-column", default="", metavar="NAME|N", help="Where a list has several columns that could be its scores."
)
normalisation = together(
    click.option("--top", type=Whole(2), help="Adaptive: use only the N highest cohort scores."),
    score_column,
    click.argument("scores", type=INPUT),
    click.argument("output", metavar="OUT", type=Output("scores")),
)
labels = click.option("--data", type=INPUT, multiple=True, help="Directory that names the speakers. May be repeated.")
sample_items = click.option("--sample", type=NATURAL, default=0, help="Take this many recordings at random; 0 for all.")
drop_missing = click.option(
    "--drop-missing", is_flag=True, help="Leave out, and count, what lacks a recording or a score."
)
min_speech = click.option(
    "--min-speech",
    type=Number(0),
    default=0.0,
    help="Refuse a test, or a whole enrolment, with fewer seconds of speech.",
)
