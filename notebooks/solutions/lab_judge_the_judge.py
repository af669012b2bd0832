"""Solutions to the exercises of the lab "Judge the judge"."""


def alarms_and_misses(labels, verdicts):
    # A false alarm costs a second look. A miss reaches the reader, who has been told that it was checked.
    pairs = list(zip(labels, verdicts, strict=True))
    return pairs.count((1, 0)), pairs.count((0, 1))


def kappa(labels, verdicts):
    # The detector that passes everything agrees exactly as often as chance would, so it gets 0.
    agreed = sum(label == verdict for label, verdict in zip(labels, verdicts, strict=True)) / len(labels)
    p, q = sum(labels) / len(labels), sum(verdicts) / len(verdicts)
    chance = p * q + (1 - p) * (1 - q)
    return (agreed - chance) / (1 - chance)
