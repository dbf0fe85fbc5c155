import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spkv.cli import options
from spkv.cli.options import COUNT, FOLDER, INPUT, Number
from spkv.cli.stage import Stage
from spkv.errors import about, note

if TYPE_CHECKING:
    from spkv.corpora.split import Corpus


@click.group()
def command() -> None:
    """Write OUT/world, cohort, dev and eval: Kaldi data directories that share no speaker.

    \b
    Example:
      spkv prepare custom voices prepared
    """


def importer(function: Callable[..., "Corpus"]) -> click.Command:
    """Make a subcommand that ends with OUT and takes --gender."""

    @wraps(function)
    def run(out: Path, **arguments: Any) -> str:
        from spkv.flow.preparing import write_corpus

        sources = [part for value in arguments.values() for part in (value if isinstance(value, tuple) else [value])]
        corpus = function(**arguments | ({"out": out} if "out" in inspect.signature(function).parameters else {}))
        for text in corpus.notes:
            note(text)
        return write_corpus(corpus, out, [source for source in sources if isinstance(source, Path)])

    stage = command.command(cls=Stage)(run)
    stage.params.append(click.Argument(["out"], type=FOLDER))
    return stage


def gender(default: str) -> Any:
    return click.option("--gender", type=click.Choice(["f", "m", "all"]), default=default, help="Keep one sex.")


@importer
@gender("all")
@click.argument("source", type=FOLDER)
def data(gender: str, source: Path) -> "Corpus":
    """Copy the lists of prepared sets, with full paths, and for one sex if asked.

    \b
    Example:
      spkv prepare data --gender f data women
    """
    from spkv.corpora.split import SETS, Corpus
    from spkv.flow.preparing import MARK
    from spkv.io.datadir import read_data_set

    corpus = Corpus({name: read_data_set(source / name) for name in SETS})
    if (conditions := source / "eval" / "nist_conditions").exists():
        corpus.nist_conditions = conditions.read_text().strip()
    if (source / MARK).exists():
        corpus.notes = [line for line in (source / MARK).read_text().splitlines() if line.partition(":")[0] not in SETS]
    with about(source):
        return corpus.of_sex(gender)


@importer
@gender("all")
@options.seed
@click.argument("folder", type=FOLDER)
def custom(gender: str, seed: int, folder: Path) -> "Corpus":
    """Split a folder of speaker/session/audio or speaker/audio (or one Kaldi data directory), and make trials.

    \b
    Example:
      spkv prepare custom voices prepared
    """
    from spkv.corpora.custom import prepare

    with about(folder):
        return prepare(folder, seed).of_sex(gender)


@importer
@gender("all")
@options.seed
@click.argument("root", type=FOLDER)
def librispeech(gender: str, seed: int, root: Path) -> "Corpus":
    """Import LibriSpeech's official tree, with cross-chapter trials.

    \b
    Example:
      spkv prepare librispeech /corpora/LibriSpeech prepared
    """
    from spkv.corpora.librispeech import prepare

    with about(root):
        return prepare(root, seed).of_sex(gender)


@importer
@click.option("--trials", type=INPUT, required=True, help="The eval list, such as veri_test2.txt.")
@click.option("--meta", type=INPUT, multiple=True, help="vox1_meta.csv or the like, for the sexes.")
@gender("all")
@options.seed
@click.argument("roots", metavar="AUDIO...", type=FOLDER, nargs=-1, required=True)
def voxceleb(trials: Path, meta: tuple[Path, ...], gender: str, seed: int, roots: tuple[Path, ...]) -> "Corpus":
    """Import VoxCeleb. The speakers outside the trial list become world, cohort and dev.

    \b
    Example:
      spkv prepare voxceleb --trials /corpora/veri_test2.txt /corpora/voxceleb1 prepared
    """
    from spkv.corpora.voxceleb import prepare

    return prepare(roots, trials, meta, seed).of_sex(gender)


@importer
@click.option("--sre03", type=FOLDER, help="A folder, or a list of files.  [default: more SRE 2004 speakers]")
@click.option("--sre04", type=FOLDER, required=True, help="LDC2006S44.")
@click.option("--sre05", type=FOLDER, required=True, help="A folder that holds LDC2011S01 and LDC2011S04.")
@click.option(
    "--keys",
    type=FOLDER,
    required=True,
    help="The 2004 and 2005 keys (openslr.org/10), and any speaker map and errata.",
)
@click.option("--train-condition", default="1conv4w", help="Of SRE 2005.")
@click.option("--test-condition", default="1conv4w", help="Of SRE 2005.")
@click.option("--world", type=INPUT, help="Your own list of segments, in place of the seeded split.")
@click.option("--cohort", type=INPUT, help="Likewise.")
@click.option("--dev", type=INPUT, help="Likewise; its training sides become models, and the others tests.")
@gender("f")
@options.seed
def sre(
    sre03: Path | None,
    sre04: Path,
    sre05: Path,
    keys: Path,
    train_condition: str,
    test_condition: str,
    gender: str,
    seed: int,
    **lists: Path | None,
) -> "Corpus":
    """Import NIST SRE 2003, 2004 and 2005 for the thesis's protocol.

    \b
    Example:
      spkv prepare sre --sre04 /corpora/sre04 --sre05 /corpora/sre05 --keys /corpora/keys prepared
    """
    from spkv.corpora.sre import prepare

    own = {name: path for name, path in lists.items() if path}
    conditions = train_condition.lower(), test_condition.lower()
    return prepare(sre03, sre04, sre05, keys, conditions, gender.replace("all", "fm"), own, seed)


@importer
@click.option("--speakers", type=click.IntRange(16), default=120, help="Number of voices.")
@click.option("--sessions", type=click.IntRange(2), default=5, help="Recordings of each.")
@click.option("--seconds", type=Number(1, 7200), default=12.0, help="Length of a recording.")
@options.seed
def synthetic(speakers: int, sessions: int, seconds: float, seed: int, out: Path) -> "Corpus":
    """Generate synthetic voices in OUT/audio. They are for trying the tools, not for measuring them.

    \b
    Example:
      spkv prepare synthetic --speakers 20 --seconds 3 generated
    """
    from spkv.corpora.synthetic import prepare

    return prepare(out, speakers, sessions, seconds, seed)


@command.command(cls=Stage)
@click.option("--most", type=COUNT, help="Recordings in all, taken from each speaker in turn.")
@click.option("--per-speaker", type=COUNT, help="Most recordings of one speaker, from different sessions first.")
@click.argument("sources", metavar="DIR...", type=FOLDER, nargs=-1, required=True)
@click.argument("out", type=FOLDER)
def subset(most: int | None, per_speaker: int | None, sources: tuple[Path, ...], out: Path) -> str:
    """Merge data directories into the one directory OUT, and thin it. Trials are left out.

    \b
    Example:
      spkv prepare subset --per-speaker 2 data/world data/cohort background
    """
    from spkv.flow.preparing import write_subset

    return write_subset(sources, most, per_speaker, out)
