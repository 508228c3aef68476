import sys

from mevis_ext.cli import command_line

if __name__ == "__main__":
    sys.exit(command_line())
