#!/usr/bin/env python
"""Trains or evaluates a model: `mevis train`, under the name that Detectron2 projects use."""

import sys

from mevis_ext.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
