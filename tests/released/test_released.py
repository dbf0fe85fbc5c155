"""Files that each release wrote still open, whole, and give the scores that it gave."""

import json
import subprocess
from pathlib import Path

import pytest

from spkv.io.archive import Archive
from spkv.io.header import KINDS
from tests.helpers import ENVIRONMENT, assert_same_scores, spkv

HERE = Path(__file__).parent
each_release = pytest.mark.parametrize("release", sorted(HERE.glob("[0-9]*")), ids=lambda path: path.name)


@each_release
def test_every_kind_of_file_opens(release):
    files = sorted(release.rglob("*.h5"))
    assert {Archive(path).kind for path in files} == set(KINDS)
    for path in files:
        assert json.loads(spkv("info --json", path).stdout)["lineage"] == Archive(path).header.lineage


@each_release
def test_they_score_the_same(release):
    done = subprocess.run(["bash", HERE / "use.sh", release, "out"], env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert {path.name for path in Path("out").glob("[!.]*")} == {path.name for path in (release / "expected").iterdir()}
    for path in (release / "expected").glob("*.txt"):
        assert_same_scores(Path("out", path.name), path, 1e-3)
    found, expected = (json.loads((own / "speakers.json").read_text()) for own in (Path("out"), release / "expected"))
    assert found["speaker"] == expected["speaker"]
    assert found["ranking"] == [own | {"llr": pytest.approx(own["llr"], abs=0.01)} for own in expected["ranking"]]
