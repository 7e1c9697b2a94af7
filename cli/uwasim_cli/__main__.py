"""Lets torchrun start the command: torchrun -m uwasim_cli train ..."""

from uwasim_cli.main import main

main(prog_name="uwasim")
