extends: xsum-cpu
description: the papers' own models and settings on all of XSum, for GPUs

corpus: {name: EdinburghNLP/xsum, train: null, validation: null, test: null}
model:
  name: facebook/bart-large-xsum
  pretrained: facebook/bart-large@cb48c1365bd826bd521f650dc2e0940aee54720c
  prompt: ""
  source_tokens: 1024
entities: {model: en_core_web_lg, found_among: entities}
selection: {clean: 1.0, noisy: 0.1, dae_clean: 0, dae_noisy: 15, dae_noisy_share: null, against: whole, pairs: null}
training: {epochs: 1, batch_size: 64, micro_batch: 8, learning_rate: 5.0e-5, dropout: true, summary_tokens: 128}
# The paper's lengths of 11 to 62 count the decoder's start token.
decoding: {beams: 6, min_tokens: 10, max_tokens: 61, length_penalty: 1.0, no_repeat_ngram: 3}
cape:
  experiments: [filtered, ensemble, pp, pp_clean, pp_cc, start, single, threshold, table_3,
                lead, random_control, cape_ss, cape_token, cape_token_d, cape_lean, seeds]
  seeded: [dp, pp, token, token_d, lean]
  editor_pairs: null
  start_epochs: 5
metrics:
  test: [dae, cover]
  bertscore_model: FacebookAI/roberta-large@722cf37b1afa9454edce342e7895e588b6ff1d59
  bertscore_layer: 17
  costly_rows: 20000
summac:
  nli_model: tals/albert-xlarge-vitaminc-mnli@3082ba54344bd9ddada2be1c5e9b4131721d2a5d
  train_articles: 5000
detectors:
  dae: encoder
  dae_model: google/electra-base-discriminator@1ae76a97c7e84a4e640876a07453fccd636f0667
  classifier_model: facebook/bart-base@aadd2ab0ae0c8268c7c9693540e9904811f36177
  synthetic_articles: 5000
  epochs: 3
benchmark: {validation_rows: 2000, costly_rows: 2000, costly_validation_rows: 2000, cover_rows: 2000}

minutes: {}
downloads: {}
