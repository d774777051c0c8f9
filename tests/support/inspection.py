"""Reads what `fatlink inspect --json` prints."""

import json


def architectures(ws, *args):
    """Maps each architecture's name to its object."""
    listing = json.loads(ws.fatlink("inspect", "--json", *args).stdout)
    return {each["arch"]: each for each in listing["architectures"]}


def kernels(ws, *args, key="symbol"):
    """The kernels of the only architecture that has any."""
    (found,) = (each["kernels"] for each in architectures(ws, *args).values() if each["kernels"])
    return {kernel[key]: kernel for kernel in found}
