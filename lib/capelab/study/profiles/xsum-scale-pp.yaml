extends: xsum-cpu
description: CaPE_PP and token contrast on XSum with a larger summarizer, the published Flan-T5-base, sized for a CPU
cape_only: true

corpus: {validation: 200, test: 500}
model:
  name: google/flan-t5-base@7bcac572ce56db69c1ea7c8af255c5d7c9672fc2
training: {micro_batch: 4}
sweep: {alphas: [0.2, 0.6, 1.0]}
cape:
  variants: [pp]
  experiments: [cape_token, lead]
metrics: {sampled: []}

minutes: {"01": 1, "02": 25, "03": 24, "05": 1.5, "06": 39}
downloads:
  google/flan-t5-base: 990
  cross-encoder/nli-MiniLM2-L6-H768: 330
  MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli: 380
