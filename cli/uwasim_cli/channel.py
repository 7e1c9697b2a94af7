"""Commands that send signals through a channel."""

import click

COMMANDS: tuple[click.Command, ...] = ()
