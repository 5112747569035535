"""`gym`: an environment of gymnax or of Gymnasium, by its name. See docs/howto/gym.md."""

from contextlib import suppress
from typing import Any

from jaxevo import InputError, Task, gym_task, one_of, quoted

_HOST = "gymnasium:"


def gym(env: str, threshold: str, **settings: Any) -> Task:
    try:
        made = (_of_gymnasium(env.removeprefix(_HOST)),) if env.startswith(_HOST) else _of_gymnax(env)
    except ModuleNotFoundError as error:
        raise InputError(
            f"task.env={env} needs {error.name}, which is not installed; pip install 'jaxevo[gym]' brings gymnax and "
            "Gymnasium, or in a clone pip install -e '.[gym]'"
        ) from None
    goal: Any = None if threshold.lower() in ("none", "null") else threshold.lower()
    with suppress(TypeError, ValueError):
        goal = float(goal)
    return gym_task(*made, threshold=goal, **settings)


def _of_gymnax(name: str) -> tuple[Any, Any]:
    import gymnasium
    import gymnax

    if name not in gymnax.registered_envs and name in gymnasium.registry:
        raise InputError(f"gymnax has no {name}; task.env={_HOST}{name} runs it in Gymnasium, more slowly")
    one_of("environment", name, gymnax.registered_envs)
    return gymnax.make(name)


def _of_gymnasium(name: str) -> Any:
    import gymnasium

    try:
        return gymnasium.make(name, disable_env_checker=True)  # Its checks only warn, and those of `gym_task` refuse.
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise InputError(f"Gymnasium cannot make the environment {quoted(name)}: {error}") from None
