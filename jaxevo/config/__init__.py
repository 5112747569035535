"""Settings and users' files: reading them, checking them, and building the parts that they name.

Importing this package does not import JAX, so that a mistyped key is answered at once. `loading` builds the parts.
"""

from jaxevo.config.groups import CHOICES, GROUPS, Config, options, unsaved_keys
from jaxevo.config.keys import BASE, declared, flattened, override, read_settings, stage_configs, to_text
from jaxevo.config.makers import OWN
from jaxevo.config.settings import VOCABULARY, compose, is_same, layered, recalled, task_search

__all__ = [
    "BASE",
    "CHOICES",
    "GROUPS",
    "OWN",
    "VOCABULARY",
    "Config",
    "compose",
    "declared",
    "flattened",
    "is_same",
    "layered",
    "options",
    "override",
    "read_settings",
    "recalled",
    "stage_configs",
    "task_search",
    "to_text",
    "unsaved_keys",
]
