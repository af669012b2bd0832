"""Solutions to the exercises of notebook 03."""

import numpy as np


def contrasted(base, expert, anti, alpha):
    return base + alpha * (expert - anti)


def wise_ft(base, expert, alpha):
    # The base stands in for the anti-expert, so nothing cancels the expert's change of style.
    return contrasted(base, expert, base, alpha)


def exact_p(differences):
    from itertools import product

    # Two of the 2**n flips always match the real sum in size, so three articles cannot give less than 0.25.
    sums = [np.dot(signs, differences) for signs in product([1, -1], repeat=len(differences))]
    return np.mean(np.abs(sums) >= abs(sum(differences)))
