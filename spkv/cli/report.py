import re
from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import FOLDER
from spkv.cli.stage import Stage


@click.command(cls=Stage)
@options.costs()
@click.option("--calibrated", metavar="SYSTEM", multiple=True, help="Judge this system at the Bayes threshold.")
@click.option("--table", "tables", nargs=2, multiple=True, metavar="TITLE SYSTEMS", help="Show these systems together.")
@options.drop_missing
@click.argument("exp", type=FOLDER)
@click.argument("systems", metavar="SYSTEM...", nargs=-1, required=True)
def command(
    costs: tuple[float, float, float],
    calibrated: tuple[str, ...],
    tables: tuple[tuple[str, str], ...],
    drop_missing: bool,
    exp: Path,
    systems: tuple[str, ...],
) -> str:
    """Measure EXP/scores/SYSTEM.dev and .eval against EXP/data; write EXP/results.tsv and EXP/report.html.

    For SRE 2005 data it also writes NIST's result files, in EXP/nist.

    \b
    Example:
      spkv report exp glds supervector
    """
    from dataclasses import replace

    from spkv.corpora.sre2005 import result_lines
    from spkv.io.atomic import text_output, write_if_changed
    from spkv.io.ownership import require_replaceable
    from spkv.io.stamps import departures
    from spkv.report.page import page
    from spkv.report.results import as_text, as_tsv, measure
    from spkv.scoring.metrics import Costs
    from spkv.scoring.summary import describe_costs

    groups = [(title, names.split()) for title, names in tables] or [("Results", list(dict.fromkeys(systems)))]
    names = list(dict.fromkeys([*systems, *(name for _, own in groups for name in own)]))
    if odd := [name for name in names if not re.fullmatch(r"\w[\w.+-]*", name)]:  # also keeps formulas out of the TSV
        raise click.UsageError(f"`{odd[0]}` is not a system name: letters and digits, then also . + -")
    require_replaceable(exp / "report.html", "a report")  # before the table is replaced
    point = Costs(*costs)
    results = measure(exp, names, calibrated, point, drop_missing)
    write_if_changed(exp / "results.tsv", "a results table", as_tsv(results))
    write_if_changed(exp / "report.html", "a report", page(exp, results, groups, point))
    conditions = exp / "data" / "eval" / "nist_conditions"
    for result in (result for result in results if result.set == "eval" and conditions.exists()):
        scores = replace(result.key, values=result.scores)
        with text_output(exp / "nist" / f"{result.system}.txt", "a NIST result file") as file:
            file.writelines(
                result_lines(conditions.read_text(), scores, result.sexes.tolist(), result.figures["threshold"])
            )
    for title, own in groups:
        click.echo(f"\n{title}\n{as_text(results, own)}")
    click.echo(f"\nDCFs are raw x 1000 ({describe_costs(vars(point))}); thresholds come from dev.")
    for text in departures(exp):
        click.echo(f"Unlike the settings: {text}.")
    prepared = exp / "data" / "prepared.txt"
    if prepared.exists() and "SYNTHETIC" in (first := prepared.read_text(encoding="utf-8").partition("\n")[0]):
        click.echo(f"{first}.")
    return f"wrote {exp / 'results.tsv'} and {exp / 'report.html'}"
