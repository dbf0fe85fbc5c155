import signal
import sys
from functools import partial

import click

from spkv import parallel
from spkv.cli.options import COUNT, NATURAL
from spkv.cli.stage import plain_errors
from spkv.jobs.array import MAX_JOBS, Launcher, parse_array, run_array


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--slurm", is_flag=True, help="Submit a job array, and wait for it.")
@click.option("--partition", help="Slurm partition.")
@click.option("--mem", help="Slurm memory per job, such as 4G.")
@click.option("--time", help="Slurm time limit per job, such as 2:00:00.")
@click.option("--sbatch", multiple=True, metavar="OPTION", help="One more sbatch option, as --sbatch=--account=lab.")
@click.option("--threads", type=COUNT, help="Here: in all.  [default: the CPUs]  Slurm: per job.  [default: 1]")
@click.option("--max-jobs-run", type=COUNT, help="Most jobs at a time.")
@click.option("--retries", type=NATURAL, help="Further tries of a failed job.  [default: 0 here, 2 on Slurm]")
@click.argument("words", metavar="[JOB=1:N] LOG PROGRAM [ARGS]...", nargs=-1, type=click.UNPROCESSED)
def command(
    slurm: bool,
    sbatch: tuple[str, ...],
    threads: int | None,
    max_jobs_run: int | None,
    retries: int | None,
    words: tuple[str, ...],
    **limits: str | None,
) -> None:
    """Run a program once per job, with JOB replaced by the job's number. No shell sees the arguments.

    \b
    Example:
      spkv run JOB=1:4 log/extract.JOB.log spkv extract --job JOB/4 data/dev dev-shards
    """
    sbatch_options = [f"--{name}={value}" for name, value in limits.items() if value] + list(sbatch)
    if sbatch_options and not slurm:
        raise click.UsageError("--partition, --mem, --time and --sbatch go with --slurm")
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    launch: Launcher
    if slurm:
        from spkv.jobs.slurm import run_on_slurm

        launch = partial(run_on_slurm, cpus=threads or 1, most_at_once=max_jobs_run, sbatch_options=sbatch_options)
    else:
        from spkv.jobs.local import run_locally

        launch = partial(
            run_locally, threads=threads or parallel.default_threads(), most_at_once=max_jobs_run or MAX_JOBS
        )
    with plain_errors("run"):
        tasks = parse_array(words)
        run_array(tasks, launch, 2 * slurm if retries is None else retries, partial(click.echo, err=True))
