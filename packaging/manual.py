"""Prints the man page, made from the commands' own help."""

import inspect

import click

from sandboxd import __version__
from sandboxd.cli.main import cli

FILES = {
    "~/.config/sandboxd/config.toml": "Settings. SANDBOXD_* variables override them, and flags override both.",
    "~/.local/share/sandboxd": "What outlives a sandbox: homes, profiles and recordings.",
    "/etc/sandboxd/config.toml": "Holds max_sandboxes, the cap of the system instance.",
    "/usr/share/doc/sandboxd": "The manual.",
}


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", r"\(ga")
    return "\n".join(rf"\&{line}" for line in escaped.splitlines())


def print_entry(term: str, description: str) -> None:
    print(f".TP\n\\fB{roff(term)}\\fR\n{roff(description)}")


def print_command(context: click.Context) -> None:
    command = context.command
    print(f".SS\n{roff(' '.join([context.command_path, *command.collect_usage_pieces(context)]))}")
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        # Click's mark for a paragraph that must not be wrapped.
        if paragraph.startswith("\b"):
            print(f".PP\n.nf\n{roff(paragraph[1:].strip())}\n.fi")
        else:
            print(f".PP\n{roff(paragraph)}")
    for parameter in command.params:
        if record := parameter.get_help_record(context):
            print_entry(*record)
    print_subcommands(context)


def print_subcommands(context: click.Context) -> None:
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            if (command := group.get_command(context, name)) and not command.hidden:
                print_command(click.Context(command, context, name))


def main() -> None:
    print(f'.TH SANDBOXD 1 "" "sandboxd {__version__}" "User Commands"')
    print(f".SH NAME\nsandboxd \\- {cli.get_short_help_str(100).removesuffix('.')}")
    print(".SH SYNOPSIS\n.B sandboxd\n.I COMMAND\n.RI [ ARGUMENTS ]\n.SH COMMANDS")
    print_subcommands(click.Context(cli, info_name="sandboxd"))
    print(".SH FILES")
    for path, description in FILES.items():
        print_entry(path, description)
    print(".SH SEE ALSO\n.BR busctl (1),\n.BR systemd.scope (5)")


main()
