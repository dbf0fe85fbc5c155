"""The examples in the manual and in every --help run as written."""

import re
import shlex
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest

from spkv import api, registry
from spkv.cli import COMMANDS, main
from tests.helpers import ENVIRONMENT, PROGRAM, ROOT, spkv


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def workspace(corpus, experiment):
    Path("data").symlink_to(corpus)
    Path("voices").symlink_to(corpus / "audio")
    shutil.copytree(experiment, "exp")
    for name, source in {"a": "00000/session0", "b": "00000/session1", "c": "00001/session0"}.items():
        shutil.copy(corpus / f"audio/synthetic{source}/take0.wav", f"{name}.wav")


@pytest.mark.parametrize("page", ["stages", "recipes", "verifying", "clusters"])
def test_pages(page, workspace):
    spkv("recipes recipes")
    commands = [["bash", "-euo", "pipefail", "-c", "\n".join(blocks(f"docs/{page}.md", "sh"))]]
    commands += [[sys.executable, "-c", code] for code in blocks(f"docs/{page}.md", "python")]
    for command in commands:
        done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
        assert command[-1] and done.returncode == 0, done.stderr


def test_adding_a_kernel(made, monkeypatch):
    module = types.ModuleType("spread")
    monkeypatch.setitem(sys.modules, "spread", module)
    exec(blocks("docs/architecture.md", "python")[0], vars(module))
    monkeypatch.setitem(registry.EXPANSIONS, "spread", "spread:start")
    monkeypatch.setitem(registry.STORED, "spread", ("Spread",))
    monkeypatch.delitem(sys.modules, "spkv.cli.train_expansion", raising=False)  # its choices are read on import
    spkv("train-expansion spread --degree 2", made / "world.h5", "spread.h5")
    spkv("expand spread.h5", made / "dev.h5", "vectors.h5")
    assert next(api.read_archive("vectors.h5"))[1] == pytest.approx(1, abs=1e-3)


def test_help_examples(workspace, made, monkeypatch):
    monkeypatch.setenv("PATH", ENVIRONMENT["PATH"])
    for name in "dev.h5", "world-vectors.h5", "dev-vectors.h5":
        shutil.copy(made / name, name)
    for name in "fsns.dev", "fsns.eval", "supervector.dev", "supervector.eval":
        shutil.copy(f"exp/scores/{name}", name)
    shutil.copy("fsns.dev", "scores.txt")
    before = {
        "train-ubm": "extract data/world world.h5",
        "train-expansion": "icd --size 50 world.h5 dictionary.h5",
        "train-transform": "expand fsns.h5 world.h5 world-vectors.h5",
        "tnorm": "score svms.h5 dev-vectors.h5 cohort-scores.txt",
        "znorm": "score svms.h5 world-vectors.h5 impostor-scores.txt",
    }
    importers = main.get_command(None, "prepare").commands
    for name in [*COMMANDS, *(f"prepare {importer}" for importer in importers)]:
        example = spkv(name, "--help").stdout.partition("Example:\n")[2].splitlines()[0].strip()
        assert example.startswith(f"spkv {name}")
        if name in before:
            spkv(before[name])
        if name == "run":
            subprocess.run(shlex.split(example), check=True)
        elif name != "demo" and "/corpora/" not in example:
            spkv(example.removeprefix("spkv"))


def test_links_between_pages():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#:]+)(?:#([^)]*))?\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
                assert anchor in [title.lower().replace(" ", "-") for title in titles], f"{page.name}: {anchor}"


def test_help_and_completion_import_no_numerical_library():
    code = "import sys; from spkv.cli import *; [main.get_command(None, n) for n in COMMANDS]; print(*sys.modules)"
    assert not {"numpy", "h5py", "scipy"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
    asking = ENVIRONMENT | {"_SPKV_COMPLETE": "bash_complete", "COMP_WORDS": "spkv train-u", "COMP_CWORD": "1"}
    assert "train-ubm" in subprocess.check_output([PROGRAM], env=asking, text=True)
    assert spkv("--version").stdout.startswith("spkv 0.")
