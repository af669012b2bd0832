"""CaPE: choosing the experts' data, merging their weights, choosing alpha, and the rival methods."""

from capelab.cape.contrasts import Contrast, by_samples, shared_pairs
from capelab.cape.merging import merge
from capelab.cape.rivals import ensemble, mask_entities, post_editor, reranker, suspects, swaps
from capelab.cape.samples import best_and_worst
