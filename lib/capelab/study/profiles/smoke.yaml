extends: quick
description: every notebook, variant and baseline on a few dozen rows, to check an installation
caveat: a test run, whose numbers mean nothing

corpus: {train: 40, validation: 3, test: 4}
model: {source_tokens: 64, base_pairs: 4}
selection: {clean_share: 0.1, noisy_share: 0.1, dae_clean_share: 0.1, pairs: 4, min_pairs: 4}
training: {batch_size: 4, summary_tokens: 32}
decoding: {max_tokens: 20}
sweep: {alphas: [1.0]}
cape:
  variants: [dp, pp, dd, pd, token, self]
  experiments: [filtered, ensemble, pp, pp_clean, pp_cc, start, single, threshold, table_3, every_weight, beams,
                lead, copying, random_control, cape_ss, cape_token, cape_token_d, cape_lean, seeds, second_opinion]
  copy_rewards: [1]
  seeds: [1]
  seeded: [pp]
  editor_pairs: 4
  precision_thresholds: [0.5]
  dae_thresholds: [2]
metrics: {validation: [dae], test: [dae], costly_rows: 2}
summac: {max_blocks: 4, train_articles: 4, validation_articles: 3, test_articles: 3}
detectors:
  large_model: cross-encoder/nli-MiniLM2-L6-H768@b95119ce93d3e065de6214e38cd4a97b0f2f2c6d
  question_model: google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab
  synthetic_articles: 4
benchmark:
  parts: [overlap, cover, dae, small, summac, document, granularity, medium, large, factcc, questions, timing]
  costly_rows: 4
  costly_validation_rows: 2
  timed_rows: 1
ratings: {articles: 4, raters: 2}

minutes: {"01": 1, "02": 1, "03": 1.5, "04": 1, "05": 0.5, "06": 3.5, "07": 1, "08": 0.2, "09": 0.2}
downloads:
  News Articles corpus: 11
  google/flan-t5-small: 310
  distilbert/distilroberta-base: 335
  deepset/tinyroberta-squad2: 330
  cross-encoder/nli-MiniLM2-L6-H768: 330
