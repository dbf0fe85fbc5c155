"""The thesis's protocol: SRE 2003 and 2004 for development, and SRE 2005 for evaluation."""

from pathlib import Path

from spkv.corpora.nist import Disc
from spkv.corpora.split import Corpus, by_speaker, of_speakers
from spkv.corpora.sre2003 import read_2003
from spkv.corpora.sre2004 import background_sets, read_2004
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
    pool, training, notes = read_2004(sre04, key_files)
    notes, speakers = [note, *notes], set(by_speaker(pool))
    if returning := speakers & set(evaluation.labels.speakers.values()):
        notes.append(f"{len(returning)} SRE 2004 speakers are also in SRE 2005, and are left out of development")
    older, older_notes = read_2003(sre03) if sre03 else (None, [])
    sets = background_sets(of_speakers(pool, speakers - returning), training, older, sexes, lists, seed)
    return Corpus(sets | {"eval": evaluation}, notes + older_notes, " ".join(conditions))
