"""The `spkv` command. A stage's module is imported only when it is called, so that start-up stays short."""

from typing import Any

import click

from spkv import __version__

SECTIONS = {
    "Data": {
        "prepare": "Make world, cohort, dev and eval directories from a corpus",
        "validate": "Check a data directory or a whole experiment",
        "degrade": "Copy audio through a random channel per session",
        "extract": "Audio to features",
    },
    "Background models": {
        "train-ubm": "Train the universal background model",
        "icd": "Choose a dictionary of frames for FSNS",
        "train-expansion": "Learn a map from recordings to vectors",
        "expand": "Features to vectors",
        "train-transform": "Learn NAP, LDA, WCCN or length normalisation",
        "transform": "Apply a transform to vectors",
        "train-backend": "Train one model for all speakers",
    },
    "Speaker models and scores": {
        "adapt": "MAP-adapt the UBM to each speaker",
        "train-svm": "Train one SVM per speaker",
        "score": "Score trials",
        "tnorm": "Normalise scores per test",
        "znorm": "Normalise scores per model",
        "snorm": "Normalise scores both ways",
        "train-fusion": "Learn fusion or calibration on labelled scores",
        "fuse": "Apply fusion or calibration",
    },
    "Results": {
        "eval": "EER, DCF and Cllr of a score list",
        "plot": "Draw DET curves or score distributions",
        "report": "Write an experiment's table and report.html",
    },
    "Using a trained system": {
        "bundle": "Pack trained models into one system file",
        "calibrate": "Fit a system to your audio",
        "verify": "Are these recordings the same speaker?",
        "enroll": "Store a speaker for identify",
        "identify": "Which stored speaker is this?",
        "apply": "Score new trials in bulk",
    },
    "Tools": {
        "copy": "Subset, merge and convert archives",
        "info": "Say what a file is and how it was made",
        "run": "Launch a job array here or on Slurm",
        "demo": "Run the main recipe on synthetic voices",
        "recipes": "Copy the recipes out for editing",
    },
}
COMMANDS = [name for section in SECTIONS.values() for name in section]
FOR_RECIPES = ["lock", "begin"]


class Stages(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS + FOR_RECIPES:
            return None
        module = __import__(f"spkv.cli.{cmd_name.replace('-', '_')}", fromlist=["command"])
        module.command.name = cmd_name
        return module.command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # a shell's loop stops at Ctrl-C only if its command dies of the signal
            import atexit
            import signal

            signal.signal(signal.SIGINT, signal.SIG_DFL)
            atexit.register(signal.raise_signal, signal.SIGINT)
            raise

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(15), text) for name, text in commands.items()])


@click.group("spkv", cls=Stages, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="spkv", message="%(prog)s %(version)s")
def main() -> None:
    """Speaker verification in stages: options, then inputs, then the output.

    \b
    Example:
      spkv demo demo-dir
    """
