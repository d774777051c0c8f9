"""The installed manual page and bash completion agree with --help."""

import re

import pytest

from docs.options import help_of
from support import toolchain

COMPLETION = toolchain.PREFIX / "share/bash-completion/completions/fatlink"
MAN_PAGE = toolchain.PREFIX / "share/man/man1/fatlink.1"


def complete(ws, *words):
    """compopt works only while a user's shell is completing."""
    script = """
        . "$0"; compopt() { :; }
        COMP_WORDS=(fatlink "$@") COMP_CWORD=$#
        "$(complete -p fatlink | grep -o '_fatlink')" fatlink "${!#}"
        echo "${COMPREPLY[@]}"
    """
    return ws.run("bash", "-ec", script, COMPLETION, *words).stdout.split()


def test_bash_completes_every_command_and_its_options(ws):
    commands = help_of(ws)
    assert set(commands) < set(complete(ws, ""))
    for name, options in commands.items():
        assert {word.rstrip("=") for word in complete(ws, name, "-")} == options | {"--help"}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        (["ver"], ["verify"]),
        (["nv"], ["nvcc"]),
        (["--cm"], ["--cmake-dir"]),
        (["cache", "--stats", "--max"], ["--max-size="]),
        (["inspect", "lib"], []),
        (["nvcc", "-"], []),
    ],
)
def test_bash_offers_what_fits_and_else_leaves_the_word_to_the_file_names(ws, typed, offered):
    assert complete(ws, *typed) == offered


def test_the_man_page_is_valid_and_has_every_commands_options(ws):
    assert ws.run("groff", "-man", "-ww", "-z", MAN_PAGE).stderr == ""
    text = ws.run("groff", "-man", "-Tascii", "-P-cbou", MAN_PAGE).stdout
    assert ws.fatlink("--version").stdout.strip() in text
    parts = re.split(r"^   (\w+)\n", text, flags=re.M)
    shown = {
        name: set(re.findall(r"^ {7}(--?\w[\w-]*)", part, re.M))
        for name, part in zip(parts[1::2], parts[2::2], strict=True)
    }
    assert shown == help_of(ws)
    for page in re.findall(r"[\w-]+\.md", text):
        assert (toolchain.PREFIX / "share/doc/fatlink/docs" / page).is_file()
