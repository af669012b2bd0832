extends: chat-cpu
description: notebook 09 with every rival on a few rows, to check an installation
caveat: a test run, whose numbers mean nothing

corpus: {name: news-articles, validation: 3, test: 4}
model: {source_tokens: 64}
selection: {annotated: 16, pairs: 4, min_pairs: 4, gap: 0.01, overlap: 0}
decoding: {max_tokens: 24}
sweep: {alphas: [1.0]}

minutes: {"09": 3}
downloads:
  News Articles corpus: 11
  HuggingFaceTB/SmolLM2-135M-Instruct: 270
  cross-encoder/nli-MiniLM2-L6-H768: 330
  MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli: 380
