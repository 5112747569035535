"""The flags of Hydra's command line that `train` takes: `--multirun`, `--cfg`, `--package` and `--resolve`."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import yaml

from jaxevo.core.checks import InputError, one_of


class Flags(NamedTuple):
    multirun: bool
    cfg: str | None  # Which settings to print in place of a search: job, hydra or all.
    package: str | None  # The dotted key of the only part of them to print.


def flags_from(arguments: Sequence[str]) -> tuple[Flags, list[str]]:
    """The flags, and the arguments that are left."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=("job", "hydra", "all"))
    parser.add_argument("-p", "--package")
    parser.add_argument("--run", "--resolve", action="store_true")  # Neither changes anything here.
    try:
        found, rest = parser.parse_known_args(arguments)
    except argparse.ArgumentError as error:
        raise InputError(str(error)) from None
    if found.package and not found.cfg:
        raise InputError("--package picks a part of what --cfg job prints, so give that too")
    return Flags(found.multirun, found.cfg, found.package), rest


def printed(flags: Flags, job: Mapping[str, Any], launcher: Mapping[str, Any]) -> str:
    """The YAML that `--cfg` prints, from a search's settings as config.yaml has them, and submitit's parameters."""
    shown: Any = {"hydra": {"launcher": dict(launcher)}} if flags.cfg != "job" else {}
    shown |= job if flags.cfg != "hydra" else {}
    path = flags.package.split(".") if flags.package and flags.package != "_global_" else []
    for name in path:
        one_of("package", name, shown if isinstance(shown, dict) else ())
        shown = shown[name]
    text = yaml.safe_dump(shown, sort_keys=False, allow_unicode=True).removesuffix("...\n")
    return f"# @package {flags.package}\n{text}" if path else text
