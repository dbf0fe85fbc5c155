import errno
import fcntl
from pathlib import Path

import click

from spkv.cli.stage import plain_errors
from spkv.errors import DataError
from spkv.report.experiment import take_over


@click.command(hidden=True)
@click.option("--config", type=click.Path(path_type=Path), help="The user's settings file.")
@click.argument("descriptor", type=int)
@click.argument("directory", type=click.Path(path_type=Path))
def command(config: Path | None, descriptor: int, directory: Path) -> None:
    """Lock the file that the calling shell holds open; the lock ends with the shell and its children.

    Then check that a run in DIRECTORY would replace nobody's file, and remove what killed stages left.

    \b
    Example:
      exec 9>>exp/.lock; spkv lock 9 exp
    """
    with plain_errors("lock"):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DataError(f"{directory}: another run is using this directory") from None
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                raise
            raise DataError(f"{directory}: its file system has no locks; make .lock a link to one that has") from None
        take_over(directory, config)
