extends: xsum-cpu
description: CaPE's Tables 2 and 5 to 8 and its Figure 2 on a CNN/DailyMail sample, sized for a CPU
cape_only: true

corpus: {name: cnndm, validation: 150, test: 400}
model: {prompt: "Summarize this article:", source_tokens: 512}
selection: {noisy: 0.75, dae_noisy_share: 0.1, annotated: 2000, pairs: 200}
# Eight articles of 512 tokens at once would need more than 8 GB.
training: {summary_tokens: 128, micro_batch: 4}
decoding: {min_tokens: 40, max_tokens: 128, no_repeat_ngram: 3}
cape:
  experiments: [ensemble, lead]

minutes: {"01": 8, "02": 21, "03": 60, "05": 3, "06": 13}
downloads:
  google/flan-t5-small: 310
  google/flan-t5-base: 990
  distilbert/distilroberta-base: 335
  deepset/tinyroberta-squad2: 330
  cross-encoder/nli-MiniLM2-L6-H768: 330
  MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli: 380
