"""Solutions to the exercises of notebook 09."""


def share_of_the_layer(inputs, outputs, rank):
    return 2 * rank * (inputs + outputs) / (inputs * outputs)


def share_with_a_pair(p, samples):
    # A model that is nearly always right, or nearly always wrong, has little to learn from.
    return 1 - p**samples - (1 - p) ** samples
