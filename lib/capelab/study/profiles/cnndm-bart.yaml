extends: cnndm-cpu
description: CaPE_PP and a random control on a CNN/DailyMail sample, with the paper's own BART-large and its beam search, sized for a CPU
cape_only: true

corpus: {validation: 20, test: 300}
model:
  name: facebook/bart-large-cnn@37f520fa929c961707657b28798b30c003dd100b
  prompt: ""
selection: {pairs: 128}
training: {learning_rate: 5.0e-5, summary_tokens: 142}
# The paper's lengths of 56 to 142 count the decoder's start token.
decoding: {beams: 4, min_tokens: 55, max_tokens: 141, length_penalty: 2.0}
# This is the paper's alpha for CaPE_PP on this corpus. Validation chooses nothing, so it is small.
sweep: {alphas: [1.0]}
cape:
  variants: [pp]
  experiments: [lead, seeds]
  seeds: []
  seeded: [random_control]
metrics: {validation: [], test: [dae, cover], sampled: []}

minutes: {"01": 3, "02": 22, "03": 60, "05": 1.5, "06": 36}
downloads:
  facebook/bart-large-cnn: 1630
  cross-encoder/nli-MiniLM2-L6-H768: 330
  MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli: 380
