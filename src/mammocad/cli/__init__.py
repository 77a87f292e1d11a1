"""The command line. It only parses arguments; the library is imported when a command runs."""

import gc
import sys

import typer

from mammocad.cli import compendium, data, detection, masses, study, validation
from mammocad.cli.options import as_flags

app = typer.Typer(
    help="Classical mammogram classification. For research, not for diagnosis.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (compendium, data, study, validation, detection, masses):
    app.add_typer(module.commands)


def main() -> None:
    """Run a command; bad input ends it with a message, not a traceback."""
    # Imports make a great many objects that last; searching them for cycles slows short commands.
    gc.set_threshold(100_000)
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(as_flags(f"Error: {error}"))
    finally:
        gc.freeze()
