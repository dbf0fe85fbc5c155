"""An experiment's results state what really made them, and a recipe touches only its own files."""

import os
import shutil
from pathlib import Path

import pytest

from spkv.io import stamps
from tests.helpers import LIGHT, ROOT, run_recipe, spkv, voice, write, write_audio

ONE = "--exp", "exp", "--systems", "supervector"


def config(text):
    return "--config", write("my.conf", (ROOT / "tests/small.conf").read_text() + text)


@pytest.fixture
def rerun(corpus, experiment):
    shutil.copytree(experiment, "exp")
    return lambda *options, status=0: run_recipe("--data", corpus, *ONE, *options, status=status)


def test_resume_sees_swapped_names_and_new_code(monkeypatch):
    def kept():
        return "up to date" in spkv("extract --resume audio out.h5").stderr

    for seed, name in enumerate("ab"):
        os.utime(write_audio(f"audio/{name}.wav", voice(seed=seed)), (1, 1))
    assert [kept(), kept()] == [False, True]
    for old, new in ("a", "c"), ("b", "a"), ("c", "b"):
        os.rename(f"audio/{old}.wav", f"audio/{new}.wav")
    assert [kept(), kept()] == [False, True]
    package = shutil.copytree(ROOT / "spkv", "spkv", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(stamps, "__file__", f"{package}/io/stamps.py")
    monkeypatch.setattr(stamps, "code_digest", stamps.code_digest.__wrapped__)
    assert kept()
    write("spkv/features/cepstra.py", "# changed")
    assert not kept()


def test_skipped_stages_must_have_had_the_settings_given(rerun):
    before = Path("exp/settings.conf").read_text()
    for stage in 6, 3:
        assert "--relevance 14`" not in (done := rerun("--stage", stage, *config("ubm_iterations=3"), status=1)).stderr
        assert "ubm16-lfcc.h5: was made by `train-ubm --iterations 2" in done.stderr
    assert Path("exp/settings.conf").read_text() == before and Path("exp/system.h5").exists()
    rerun("--stage", 6)
    assert Path("exp/system.h5").exists() and "not known" not in Path("exp/report.html").read_text()
    rerun("--stage", 6, *config("costs=1,1,0.05"))  # which no score depends on, but system.h5 does
    assert "costs=1,1,0.05" in Path("exp/report.html").read_text() and not Path("exp/system.h5").exists()


def test_skipped_stages_must_follow_from_one_another(rerun):
    os.utime("exp/feats/lfcc/dev/1-of-1.h5")
    assert "was made before its input dev changed" in rerun("--stage", 6, status=1).stderr


def test_the_report_says_what_it_cannot_vouch_for(rerun):
    Path("exp/models/.ubm16-lfcc.h5.done").unlink()
    rerun("--stage", 6)
    assert "skipped 1 outputs that are not known to come from these settings" in Path("exp/report.html").read_text()


def test_a_failed_rerun_leaves_no_old_result_beside_new_settings(rerun, experiment):
    rerun(*config("components=100000"), status=1)
    assert not [
        name for name in ("results.tsv", "report.html", "system.h5", "scores/glds.dev") if Path("exp", name).exists()
    ]
    for name in "results.tsv", "settings.conf", "scores/glds.dev":
        assert Path("exp/earlier/1", name).read_bytes() == (experiment / name).read_bytes()
    (kept,) = Path("exp").glob("system.*.h5")
    assert kept.read_bytes() == (experiment / "system.h5").read_bytes()


def test_deploying_nothing_leaves_no_system(rerun):
    rerun("--stage", 6, "--deploy", "none")
    (kept,) = Path("exp").glob("system*.h5")
    assert kept.name != "system.h5"
    kept.chmod(0o600)
    spkv("bundle exp/models/system-supervector.h5 exp/system.h5")
    assert Path("exp/system.h5").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["report.html", "results.tsv", "settings.conf", "system.h5", "data/prepared.txt"])
def test_a_users_file_is_never_replaced(name, corpus):
    write(f"exp/{name}", "mine\n")
    assert f"exp/{name}: exists, and is not" in run_recipe("--data", corpus, *ONE, status=1).stderr
    assert [path.read_text() for path in Path("exp").rglob("[!.]*") if path.is_file()] == ["mine\n"]


def test_a_users_other_files_stay(corpus):
    names = (
        "dl/.movie.partial",
        "models/.x.partial",
        "scores/mine.dev",
        ".train.done",
        "feats/lfcc/dev/a-of-b.h5.skipped",
    )
    theirs = [write(Path("exp", name), "a b 0.5\n") for name in names]
    run_recipe("--data", corpus, *ONE, *LIGHT, "--systems", "ubm-gmm", "--deploy", "none")
    assert all(path.read_text() == "a b 0.5\n" for path in theirs)


def test_the_readmes_command_at_its_stated_minimum():
    for speaker in range(16):
        for session in range(1 + (speaker < 8)):
            write_audio(f"voices/s{speaker}/{session}/a.wav", voice(4, 2 * speaker + session))
    options = "--audio", "voices", "--exp", "exp", "--systems", "supervector best", "--config", write("none.conf", "")
    done = run_recipe(*options, *LIGHT, script="custom/run.sh")
    for text in done.stdout, Path("exp/report.html").read_text():
        assert "components, not 512" in text and "NAP rank of 16, not 60" in text
    spkv("verify exp/system.h5 voices/s0/0/a.wav voices/s0/1/a.wav")
