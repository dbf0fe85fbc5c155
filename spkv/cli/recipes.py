import shutil
from pathlib import Path

import click

import spkv
from spkv.cli.options import FOLDER
from spkv.cli.stage import Stage
from spkv.io.atomic import replacing_folder


def recipes_folder() -> Path:
    """Beside the package in a checkout, and inside it in a wheel."""
    package = Path(spkv.__file__).parent
    return package / "recipes" if (package / "recipes").is_dir() else package.parent / "recipes"


@click.command(cls=Stage)
@click.argument("directory", type=FOLDER)
def command(directory: Path) -> str:
    """Copy the recipes into a new folder, to run or edit.

    \b
    Example:
      spkv recipes my-recipes
    """
    with replacing_folder(directory) as folder:
        for source in filter(Path.is_file, recipes_folder().rglob("*")):
            target = folder / source.relative_to(recipes_folder())
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)  # not its mode: the installation may be read-only
            if source.read_bytes().startswith(b"#!"):
                target.chmod(target.stat().st_mode | 0o111)
    return f"start with {directory / 'custom' / 'run.sh'} --help"
