"""Exported by jaxevo from this program:

    fsa
    state 1
      R1 == 1 -> 1 left

Make a Controller, then call its `next` for each action, until that returns "done".
"""

REGISTERS = 1
ACTIONS = ("nop", "done", "left")


class Controller:
    def __init__(self):
        self.state = 1  # 0 once the run has ended.
        self.steps = 0  # So far, as max_steps counts them.

    def next(self, r):
        """The next action's name. r[0] is R1, r[1] is R2, and so on."""
        if self.state == 1:
            if r[0] == 1:
                return self._go(1, "left")
        self.state = 0  # No transition holds.
        return "done"

    def _go(self, state, action=None):
        self.state = state
        self.steps += 1
        return action
