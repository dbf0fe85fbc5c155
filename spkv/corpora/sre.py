"""The thesis's protocol: SRE 2003 and 2004 for development, and SRE 2005 for evaluation."""

from pathlib import Path

from spkv.corpora.nist import Disc
from spkv.corpora.split import Corpus, by_speaker, of_speakers
from spkv.corpora.sre2004 import background_sets, read_2003, read_2004
from spkv.corpora.sre2005 import read_eval


def prepare(
    sre03: Path | None,
    sre04: Path,
    sre05: Path,
    keys: Path,
    conditions: tuple[str, str],
    sexes: str,
    lists: dict[str, Path],
    seed: int,
) -> Corpus:
    key_files = Disc(keys)
    evaluation, note = read_eval(sre05, key_files, *conditions, sexes)
    pool, training = read_2004(sre04, key_files)
    notes, speakers = [note], set(by_speaker(pool))
    if returning := speakers & set(evaluation.labels.speakers.values()):
        notes.append(f"{len(returning)} SRE 2004 speakers are also in SRE 2005, and are left out of development")
    older = read_2003(sre03) if sre03 else None
    if older and len(older.labels.sexes) < len(older.recordings):
        notes.append("SRE 2003 files of unknown sex are used for either; a list with m or f after each file gives it")
    sets = background_sets(of_speakers(pool, speakers - returning), training, older, sexes, lists, seed)
    return Corpus(sets | {"eval": evaluation}, notes, " ".join(conditions))
