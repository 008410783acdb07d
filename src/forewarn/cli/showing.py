"""Prints a back-test's verdict, and what a monitor can detect."""

from collections.abc import Sequence
from pathlib import Path

import typer

from forewarn.cli.terminal import print_json, say, table
from forewarn.diagnosis.wording import joined
from forewarn.monitor.learned import Learned
from forewarn.report import monitor_words
from forewarn.report.summary import Summary

_STYLES = {"alarm": "bold red", "normal": "bold green"}
_MOST_EVENTS = 5
_MOST_EXPLAINED = 3
_MOST_TARGETS = 20


def conclude(
    summary: Summary, files: Sequence[Path], *, as_json: bool, fail_on_alarm: bool = False
) -> None:
    """Print the summary, and exit 1 if an event is to count as failure."""
    if as_json:
        print_json(summary.to_json() | {"files": [str(path) for path in files]})
    else:
        _show_summary(summary)
        beside = ", ".join(path.name for path in files[1:])
        say(f"\nReport: {files[0]} (beside it: {beside})", wrap=False)
    if fail_on_alarm and summary.events:
        raise typer.Exit(1)


def show_monitor(learned: Learned) -> None:
    say(monitor_words.training_sentence(learned))
    if rows := monitor_words.reach_rows(learned):
        say()
        header = monitor_words.REACH_HEADER
        table(header, rows[:_MOST_TARGETS], right=header[1:])
        if len(rows) > _MOST_TARGETS:
            say(f"and {len(rows) - _MOST_TARGETS} more; --json lists them all.")
        if learned.origin.absorbed:
            say(f"\n{monitor_words.ABSORBED}")
        say()
    _show_notes(learned, monitor_words.monitor_notes(learned))


def _show_summary(summary: Summary) -> None:
    verdict, words = summary.verdict, summary.words
    say(verdict.headline, _STYLES.get(verdict.status, "bold yellow"))
    for line in verdict.lines:
        say(line)
    ranked = words.ranked(summary.events)
    explained = [event for event in ranked if event.end is None][:_MOST_EXPLAINED] or ranked[:1]
    for event in explained:
        if findings := words.findings(event):
            say()
            if len(explained) > 1:
                say(words.title(event, "Likely"), "bold")
            for label, text in findings:
                say(f"{label}: {text}")
    if len(summary.events) > 1:
        shown = sorted(ranked[:_MOST_EVENTS], key=lambda event: event.start)
        say()
        table(words.HEADER, map(words.row, shown))
        if more := len(summary.events) - len(shown):
            say(f"and {more:,} lesser ones in events.csv.")
    if summary.notes or summary.learned.origin.set_aside:
        say()
    _show_notes(summary.learned, summary.notes)


def _show_notes(learned: Learned, notes: Sequence[str]) -> None:
    if aside := learned.origin.set_aside:
        say(f"Set aside: {joined([f'{tag} ({why})' for tag, why in aside.items()], 5)}.")
    for note in notes:
        say(f"Note: {note}")
