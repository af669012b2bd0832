"""Solutions to the exercises of notebook 05."""


def sign_test_p(wins, losses):
    from math import comb

    decided = wins + losses
    tail = sum(comb(decided, k) for k in range(min(wins, losses) + 1)) / 2**decided
    return min(1.0, 2 * tail)


def unblind(answer, cape_side):
    if answer == "tie":
        return 0
    return 1 if answer == cape_side else -1
