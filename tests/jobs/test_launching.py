import signal
import subprocess
from pathlib import Path

import pytest

from tests.helpers import ENVIRONMENT, FOREGROUND, PROGRAM, assert_same_scores, run_recipe, write
from tests.jobs.conftest import wait_until

pytestmark = pytest.mark.xdist_group("slurm")


@pytest.fixture(params=["local", "slurm"])
def launcher(request):
    if request.param == "local":
        return [PROGRAM, "run"], ENVIRONMENT
    options = "--slurm --partition short --mem 100M --time 5:00"
    return [PROGRAM, "run", *options.split()], request.getfixturevalue("slurm")


def launch(launcher, *words):
    return subprocess.run([*launcher[0], *words], env=launcher[1], capture_output=True, text=True, timeout=120)


def test_arguments_arrive_as_typed(launcher):
    words = ["a b", "$HOME", "`touch ran`", "; touch ran", "*", "it's", '"', "é\n#SBATCH", "", "--JOB/JOB"]
    done = launch(launcher, "JOB=1:2", "my 100%a logs/JOB.log", "sh", "-c", 'printf "<%s>" "$@" > JOB.out', "-", *words)
    assert done.returncode == 0, done.stderr
    for job in "12":
        assert Path(f"{job}.out").read_text() == "".join(f"<{word.replace('JOB', job)}>" for word in words)
    assert not Path("ran").exists() and len(list(Path("my 100%a logs").iterdir())) == 2


def test_only_failed_jobs_are_retried_and_a_failure_shows_its_log(launcher):
    script = "echo try >> JOB.tries; [ JOB = 1 ] || [ JOB$(wc -l < JOB.tries) = 22 ] || { echo out of luck; exit 7; }"
    done = launch(launcher, "--retries", "2", "JOB=1:3", "log/JOB.log", "sh", "-c", script)
    assert [Path(f"{job}.tries").read_text().count("try") for job in (1, 2, 3)] == [1, 2, 3]
    assert done.returncode == 1 and "1 of 3 jobs failed: 3" in done.stderr
    assert "job 3 ended with status 7; the end of log/3.log" in done.stderr and done.stderr.endswith("out of luck\n")


def test_ctrl_c_stops_the_jobs(launcher):
    command = [
        *launcher[0],
        "JOB=1:2",
        "log/JOB.log",
        "sh",
        "-c",
        "echo $$ > JOB.new; mv JOB.new JOB.pid; exec sleep 200",
    ]
    with subprocess.Popen(command, env=launcher[1], **FOREGROUND) as process:
        wait_until(Path("1.pid").exists, "a job to start")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    status = Path("/proc", Path("1.pid").read_text().strip(), "cmdline")
    wait_until(lambda: not status.exists() or not status.read_text(), "the job to end")


def test_threads_are_divided_among_local_jobs():
    for jobs, each in (2, "4"), (16, "1"):
        launch(
            ([PROGRAM, "run", "--threads", "8"], ENVIRONMENT), f"JOB=1:{jobs}", "JOB.log", "printenv", "OMP_NUM_THREADS"
        )
        assert Path("2.log").read_text().split()[-1] == each


def test_a_job_that_slurm_stops_or_refuses(slurm):
    launcher = [PROGRAM, "run", "--slurm", "--retries", "0"], slurm
    done = launch(launcher, "TASK=1:1", "log", "sh", "-c", "kill -9 $PPID")
    assert done.returncode == 1 and "job 1 was stopped by Slurm" in done.stderr
    assert "invalid partition" in launch(launcher, "--partition", "none", "JOB=1:1", "JOB.log", "true").stderr


def test_slurm_gives_the_scores_of_one_job(slurm, corpus, experiment):
    options = "--nj", 3, "--cmd", "spkv run --slurm --mem 1G", "--systems", "ubm-gmm", "--deploy", "none"
    run_recipe("--data", corpus, "--exp", "my exp", *options, env=slurm)
    assert Path("my exp/log/feats.lfcc.dev.3.log").read_text().startswith("# on ")
    assert_same_scores("my exp/scores/ubm-gmm.eval", experiment / "scores/ubm-gmm.eval")


def test_a_site_launcher_that_exports_only_path(corpus, experiment):
    site = write(
        "run.pl",
        """#!/bin/bash
        shift 2  # its own options
        for job in $(seq "${1#*:}"); do
          log=${2//JOB/$job} words=("${@:3}")
          mkdir -p "$(dirname "$log")"
          env -i PATH=/usr/bin:/bin bash -c "${words[*]//JOB/$job}" >"$log" 2>&1 || exit 1
        done""",
    )
    site.chmod(0o755)
    run_recipe(
        "--data",
        corpus,
        "--exp",
        "exp",
        "--nj",
        2,
        "--cmd",
        "./run.pl --mem 4G",
        "--systems",
        "glds",
        "--deploy",
        "none",
    )
    assert_same_scores("exp/scores/glds.dev", experiment / "scores/glds.dev")


@pytest.mark.parametrize(
    ("options", "environment"),
    [(["--sbatch=--clusters=other"], {}), (["--sbatch=-M", "--sbatch=other"], {}), ([], {"SBATCH_CLUSTERS": "other"})],
)
def test_ctrl_c_cancels_on_the_cluster_that_has_the_job(options, environment):
    for name, script in {"sbatch": "touch sent; exec sleep 60", "scancel": 'echo "$@" > cancelled'}.items():
        write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    environment = ENVIRONMENT | environment | {"PATH": f"{Path('bin').absolute()}:{ENVIRONMENT['PATH']}"}
    with subprocess.Popen([PROGRAM, "run", "--slurm", *options, "log", "true"], env=environment, **FOREGROUND) as run:
        wait_until(Path("sent").exists, "sbatch")
        run.send_signal(signal.SIGINT)
    assert Path("cancelled").read_text().startswith("--clusters=other --name=spkv-")
