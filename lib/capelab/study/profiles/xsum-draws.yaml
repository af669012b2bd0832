extends: xsum-cpu
description: CaPE on XSum from the published Flan-T5-small, over three draws of the training pairs, sized for a CPU
cape_only: true

model: {base_pairs: 0}
# Each side of each contrast has about 1,000 pairs, which is enough for three draws that share none.
selection: {annotated: null, dae_noisy_share: 0.15, pairs: 330}
cape:
  experiments: [lead, random_control, cape_token, seeds, second_opinion]
  seeded: [best, random_control]
metrics: {test: [dae], sampled: [bertscore]}

minutes: {"01": 12, "02": 15, "03": 37, "05": 1, "06": 77}
downloads:
  google/flan-t5-small: 310
  distilbert/distilroberta-base: 335
  cross-encoder/nli-MiniLM2-L6-H768: 330
  MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli: 380
