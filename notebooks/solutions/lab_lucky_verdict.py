"""Solutions to the exercises of the lab "A lucky verdict"."""

import numpy as np
import scipy.stats


def shows_a_gain(differences):
    return np.mean(differences) - 1.96 * np.std(differences, ddof=1) / np.sqrt(len(differences)) > 0


def interval_over_draws(means):
    # Two more draws halve the interval, since t falls from 4.3 to 2.8 as the square root grows.
    half_width = scipy.stats.t.ppf(0.975, len(means) - 1) * np.std(means, ddof=1) / np.sqrt(len(means))
    return np.mean(means) - half_width, np.mean(means) + half_width
