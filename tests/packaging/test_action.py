"""The GitHub Action, and the workflows that the manual shows."""

import os
import re
import shutil
import textwrap

import pytest

from docs import pages
from support import toolchain

SETUP = toolchain.ROOT / "packaging/github/setup"


@pytest.fixture
def actionlint(ws):
    """Checks a workflow in a repository whose root is the action."""
    program = os.environ.get("FATLINK_TEST_ACTIONLINT") or pytest.skip("needs actionlint")
    ws.run("git", "init", "--quiet")
    shutil.copy(toolchain.ROOT / "action.yml", ws.path)

    def lint(workflow, ok=True):
        ws.write(".github/workflows/build.yml", workflow)
        return ws.run(program, ok=ok).stdout

    return lint


def test_the_manuals_workflows_use_the_action_rightly(actionlint):
    blocks = pages.BLOCK.findall(pages.text_of("remote-cache"))
    workflows = [code for _, language, code in blocks if language == "yaml"]
    assert len(workflows) == 2
    for workflow in workflows:
        local = re.sub(r"OWNER/fatlink@\S+", "./", workflow)
        assert actionlint(local) == ""
        misspelt = re.sub(r"(uses: \./\n +with:\n +)", r"\1un", local)
        assert "is not defined in action" in actionlint(misspelt, ok=False)


def test_the_actions_own_steps_are_valid(actionlint):
    """actionlint reads steps only in a workflow, so they become those of a reusable one."""
    head, steps = (toolchain.ROOT / "action.yml").read_text().split("  using: composite\n")
    names = re.findall(r"^  ([\w-]+):$", head, re.M)
    inputs = ", ".join(f"{name}: {{type: string}}" for name in names)
    workflow = f"on:\n  workflow_call:\n    inputs: {{{inputs}}}\n"
    workflow += "jobs:\n  action:\n    runs-on: ubuntu-latest\n" + textwrap.indent(steps, "  ")
    assert actionlint(workflow) == ""
    assert "is not defined" in actionlint(workflow.replace("inputs.key", "inputs.kee"), ok=False)


def runner(ws, **inputs):
    files = {f"GITHUB_{name}": ws / name for name in ("OUTPUT", "PATH", "ENV")}
    defaults = {"GRPC": "false", "MAX_SIZE": "2G", "FATLINK_CACHE_DIR": None}
    return {"RUNNER_TEMP": ws / "temp dir", **files, **defaults, **inputs}


def describe(ws, **inputs):
    ws.run(SETUP, "describe", env=runner(ws, **inputs))
    return dict(line.split("=", 1) for line in (ws / "OUTPUT").read_text().splitlines())


def test_a_restored_fatlink_is_set_up_with_the_directory_that_is_kept(ws):
    outputs = describe(ws)
    shutil.copytree(toolchain.PREFIX, outputs["prefix"])
    ws.run(SETUP, "install", env=runner(ws, MAX_SIZE="3G"))
    assert (ws / "PATH").read_text() == f"{outputs['prefix']}/bin\n"
    assert (ws / "ENV").read_text() == f"FATLINK_CACHE_DIR={outputs['cache']}\n"
    statistics = ws.fatlink("cache", env={"FATLINK_CACHE_DIR": outputs["cache"]}).stdout
    assert "of 3.0 GiB" in statistics


def test_the_inputs_choose_the_build_and_the_jobs_own_cache_directory_is_kept(ws):
    plain = describe(ws)
    assert describe(ws) == plain
    assert describe(ws, GRPC="true")["digest"] != plain["digest"]
    assert describe(ws, FATLINK_CACHE_DIR="/own")["cache"] == "/own"
    said = ws.run(SETUP, "describe", env=runner(ws, GRPC="touch x"), ok=False).stderr
    assert "takes true or false" in said
