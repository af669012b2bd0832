extends: xsum-cpu
description: CaPE's Table 1 and Figure 3 from BART-base, which has never been taught to summarize, sized for a CPU
cape_only: true

corpus: {test: 500}
model:
  name: facebook/bart-base@aadd2ab0ae0c8268c7c9693540e9904811f36177
  prompt: ""
  base_pairs: 1600
selection: {dae_noisy_share: 0.1, annotated: 4000, pairs: 200}
training: {learning_rate: 5.0e-5}
decoding: {no_repeat_ngram: 3}
sweep: {alphas: [0.2, 0.6, 1.0]}
cape:
  variants: [pp]
  experiments: [filtered, start, lead]
metrics: {sampled: []}

minutes: {"01": 1, "02": 33, "03": 15, "05": 1.5, "06": 17}
downloads:
  facebook/bart-base: 560
  cross-encoder/nli-MiniLM2-L6-H768: 330
  MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli: 380
