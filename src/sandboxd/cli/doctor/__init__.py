"""Saying what is missing on this machine, and how to get it."""

import dataclasses
import textwrap

import click

from sandboxd.cli import output
from sandboxd.cli.doctor import packages

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failure": ("✗", "red")}


@click.command()
@click.option(
    "--distribution",
    type=click.Choice(list(packages.INSTALLERS), case_sensitive=False),
    help="Whose package names to give. By default this machine's.",
)
@output.json_flag
def doctor(distribution: str | None, as_json: bool) -> None:
    """Check this machine, and say how to mend what is missing."""
    from sandboxd.cli.doctor import checks

    findings = []
    for finding in checks.run():
        findings.append(finding)
        if not as_json:
            mark, colour = _MARKS[finding.level]
            click.echo(f"{click.style(mark, fg=colour, bold=True)} {finding.subject:<18} {finding.detail}")
            if finding.remedy:
                click.echo(output.dim(textwrap.indent(finding.remedy, "    ")))
    missing = [finding.package for finding in findings if finding.package]
    install = packages.instructions(missing, distribution or packages.this_distribution())
    failed = any(finding.level == "failure" for finding in findings)
    if as_json:
        output.print_json(
            {"ok": not failed, "checks": [*map(dataclasses.asdict, findings)], "install": install}
        )
    else:
        if install:
            click.echo("\nTo install what is missing:\n" + textwrap.indent("\n".join(install), "    "))
        verdict = "sandboxd cannot work here yet." if failed else "sandboxd works here."
        click.echo("\n" + click.style(verdict, bold=True))
    raise click.exceptions.Exit(int(failed))
