"""Reads the options of each command from its --help."""

import re

OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")


def help_of(ws):
    """Each command's options."""
    commands = re.findall(r"^  (\w+)  ", ws.fatlink("--help").stdout, re.M)
    lines = {name: ws.fatlink(name, "--help").stdout.splitlines() for name in commands}
    return {
        name: {
            option
            for line in lines[name]
            if line.startswith("  -")
            for option in OPTION.findall(line.strip().split("  ")[0])
        }
        - {"-h", "--help"}
        for name in commands
    }
