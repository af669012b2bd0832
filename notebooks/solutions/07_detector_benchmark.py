"""Solutions to the exercises of notebook 07."""


def roc_auc(consistent, inconsistent):
    import numpy as np

    return np.mean([(good > bad) + (good == bad) / 2 for good in consistent for bad in inconsistent])


def best_accuracy(consistent, inconsistent):
    import numpy as np

    # A useless detector reaches 0.75 on four rows. The flattery shrinks as the test set grows, but never to nothing.
    good, bad = np.array(consistent), np.array(inconsistent)
    return max(((good > cut).mean() + (bad <= cut).mean()) / 2 for cut in [*good, *bad])
