"""What the backtracking line searches share."""

import numpy as np


def shortened(length: float, slope: float, rise: float) -> float:
    """The next length to try: the minimum of the parabola with this slope at 0 and this rise at `length`."""
    return length * float(np.clip(-slope * length / (2 * (rise - slope * length) or 1e-300), 0.1, 0.5))
