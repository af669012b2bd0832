"""CaPE: choosing the experts' data, merging their weights, choosing alpha, and the rival methods."""

from capelab.cape.contrasts import VARIANTS, Contrast, at_random, by_pairs, by_samples, by_tokens, shared_pairs
from capelab.cape.low_rank import low_rank
from capelab.cape.merging import blend, directions
from capelab.cape.outlook import base_problem, noise_problem
from capelab.cape.rivals import ensemble, mask_entities, post_editor, reranker, suspects, swaps
from capelab.cape.samples import best_and_worst
from capelab.cape.select import select_clean, select_noisy
from capelab.cape.sweep import Pipeline
