"""Solutions to the exercises of the lab "Where the contrast lives"."""

import numpy as np


def share_stored(rows, columns, rank):
    # For a matrix of 768 by 768 at rank 2, that is half a percent.
    return rank * (rows + columns) / (rows * columns)


def nearest(matrix, rank):
    u, s, vt = np.linalg.svd(matrix)
    # The first two factors together are the adapter's B, and the third is its A.
    return (u[:, :rank] * s[:rank]) @ vt[:rank]
