"""The command. The main job takes PLINK's flags and no subcommand; typer runs the subcommands."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from itertools import groupby
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from plinkmdr import __version__, flags
from plinkmdr.errors import PlinkMdrError, UsageError
from plinkmdr.options import FLAGS, flag_name
from plinkmdr.reports.log import listening
from plinkmdr.simulation.commands import power, simulate

HELP_OPENING = """\
plinkmdr: Multifactor Dimensionality Reduction on PLINK and VCF data

  plinkmdr --bfile study --extract candidates.txt --order 1-3 --mperm 1000 --out results

Flags that PLINK has mean what they mean in PLINK 1.9. Defaults are in brackets."""
HELP_COLUMN = 25


def flag_help(name: str) -> tuple[str, str]:
    """How a field's flag is written, and what it does."""
    flag = FLAGS[name]
    metavar, text = flag.value.metavar, flag.help
    if flag.bare is not None:
        metavar, text = f"[{metavar}]", f"{text} [{flag.bare} if bare]"
    elif flag.default:
        text += f" [{flags.show_value(name, flag.default)}]"
    return flag.typed or f"{flag_name(name)} {metavar}".rstrip(), text


class PlinkGroup(TyperGroup):
    """Gives typer PLINK's habits: lists with spaces, optional values, and no flag twice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and args[0] in self.commands:
            ctx.meta["silent"] = "--silent" in args
            return super().parse_args(ctx, [args[0], *_spell_out(self.commands[args[0]], args[1:])])
        if not args or {"--help", "-help", "-h"} & set(args):
            print(self.get_help(ctx))
            raise typer.Exit(0 if args else UsageError.exit_code)
        if {"--version", "-version"} & set(args):
            print(f"plinkmdr {__version__}")
            raise typer.Exit
        ctx.obj = flags.parse(args)
        ctx.meta["silent"] = ctx.obj.silent
        return []

    def get_help(self, ctx: Any) -> str:
        groups = {
            title: [flag_help(name) for name in names]
            for title, names in groupby(FLAGS, lambda name: FLAGS[name].group)
        }
        groups["Running"].append(("--version", "Print the version"))
        groups["Subcommands, each with its own --help"] = [
            (name, (command.help or "").partition("\n")[0]) for name, command in self.commands.items()
        ]
        lines = [HELP_OPENING]
        for title, entries in groups.items():
            lines.append(f"\n{title}")
            for usage, text in entries:
                if len(usage) >= HELP_COLUMN:
                    lines.append(f"  {usage}")
                    usage = ""
                lines.append(f"  {usage:{HELP_COLUMN}} {text}")
        return "\n".join(lines)


def _spell_out(command: Any, words: list[str]) -> list[str]:
    """A subcommand's words as typer reads them, with a list's flag before each of its values."""
    if {"--help", "-h"} & set(words):
        return ["--help"]
    options = {flag: option for option in command.params for flag in option.opts if flag.startswith("--")}
    start = next((i for i, word in enumerate(words) if word.startswith("-")), len(words))
    spelt = words[:start]
    for flag, values in flags.group_words(words[start:], options, command.name).items():
        if options[flag].is_flag:
            spelt += [flag, *values]
        elif not values:
            raise UsageError(f"{flag} is missing its value.")
        elif options[flag].multiple:
            spelt += [f"{flag}={value}" for value in values]
        else:
            spelt += [flag, *values]
    return spelt


app = typer.Typer(cls=PlinkGroup, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(simulate)
app.command()(power)


class FigureFormat(StrEnum):
    svg = "svg"
    pdf = "pdf"
    png = "png"


@app.command()
def report(
    results: Annotated[str, typer.Argument(metavar="OUT.mdr.json", help="The results of a search.")],
    figures: Annotated[list[FigureFormat] | None, typer.Option(help="Export the figures too.")] = None,
    out: Annotated[
        str | None, typer.Option(metavar="PREFIX", help="Write here, not beside the JSON.")
    ] = None,
) -> None:
    """Redraw OUT.mdr.html from OUT.mdr.json, and export its figures"""
    from plinkmdr.reports.page import redraw

    redraw(results, out, [str(kind) for kind in figures or []])


@app.command()
def merge(
    out: Annotated[str, typer.Option(metavar="PREFIX", help="The --out of the pieces.")] = "plinkmdr",
    threads: Annotated[int | None, typer.Option(metavar="N", help="Threads (all cores).")] = None,
    memory: Annotated[int | None, typer.Option(metavar="MB", help="Most memory (as the pieces).")] = None,
    no_html: Annotated[bool, typer.Option("--no-html", help="Do not write OUT.mdr.html.")] = False,
    silent: Annotated[bool, typer.Option("--silent", help="Print only warnings and errors.")] = False,
) -> None:
    """Write the reports from the pieces that --parallel ran"""
    from plinkmdr import merging

    given = {"threads": threads, "memory": memory, "no_html": no_html or None, "silent": silent}
    merging.merge(out, **{name: value for name, value in given.items() if value is not None})


@app.callback(invoke_without_command=True)
def job(ctx: typer.Context) -> None:
    def show(text: str, level: int) -> None:
        if level >= logging.WARNING or not ctx.meta["silent"]:
            _print(text, error=level >= logging.WARNING)

    ctx.with_resource(listening(show))
    if ctx.invoked_subcommand is None:
        from plinkmdr.analysis import run

        show(f"plinkmdr v{__version__}\nLogging to {ctx.obj.job_prefix}.log.", logging.INFO)
        run(ctx.obj)


def _print(text: str, *, error: bool) -> None:
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError:  # `| head`, or a closed terminal, must not cost the reports
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Let a scheduler's SIGTERM remove temporary files, as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    try:
        with _unwinding_on_sigterm():
            return app(argv, prog_name="plinkmdr", standalone_mode=False) or 0
    except PlinkMdrError as error:
        message, code = str(error), error.exit_code
    except typer.TyperException as error:
        message, code = error.format_message(), UsageError.exit_code
    except MemoryError:
        message, code = "Out of memory. Search fewer variants, or lower --memory or --threads.", 1
    _print(f"Error: {message}", error=True)
    return code
