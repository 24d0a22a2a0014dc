"""How many further replays a check may spend. It is counted in instructions, so that it repeats."""

# In ordinary replays.
ORIGINS, TRIAL = 2.5, 1.0

_SHARE = 0.8  # of the check's own cost, which explaining may at most double
_STARTING, _ALLOWANCE = 2_000_000, 30_000_000  # instructions
_REPLAYING = 5  # what a replay adds to a run, in the unit of `Engine.slowdown`


def cost_of_check(replays: int, hashed_runs: int, slowdown: int) -> float:
    """In ordinary replays."""
    return replays + hashed_runs * slowdown / (slowdown + _REPLAYING)


class Budget:
    def __init__(self, spent: float, instructions: int) -> None:
        """`spent` is about what the check has cost so far, in replays of that length."""
        self.left = spent * _SHARE + _ALLOWANCE // (instructions + _STARTING)

    def spend(self, cost: float) -> bool:
        """Unless too little is left."""
        if is_affordable := cost <= self.left:
            self.left -= cost
        return is_affordable
