#!/usr/bin/env python
"""Trains or evaluates a model: `mevis train`, under the name that Detectron2 projects use."""

import sys

from mevis_ext.cli import command_line

if __name__ == "__main__":
    sys.exit(command_line(["train", *sys.argv[1:]]))
