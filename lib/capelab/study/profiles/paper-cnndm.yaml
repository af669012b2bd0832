extends: paper-xsum
description: the CaPE paper's own models and settings on all of CNN/DailyMail, for GPUs
cape_only: true

corpus: {name: abisee/cnn_dailymail, config: 3.0.0}
model:
  name: facebook/bart-large-cnn@37f520fa929c961707657b28798b30c003dd100b
selection: {noisy: 0.75}
training: {summary_tokens: 142}
# The paper's lengths of 56 to 142 count the decoder's start token.
decoding: {beams: 4, min_tokens: 55, max_tokens: 141, length_penalty: 2.0}
# As in the paper, this corpus's DAE learns from synthetic errors alone.
benchmark: {data: synthetic}
detectors: {synthetic_articles: 25000}
