description: CaPE for a chat model, from its own ranked samples of XSum's documents,
  sized for a CPU
caveat: ''
seed: 3
cape_only: false
device: null
accelerate: null
corpus: {name: xsum, config: null, document: null, summary: null, id: null, train: null,
  validation: 80, test: 400, predictions: null}
model: {name: HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac,
  pretrained: null, prompt: 'Summarize this article in one sentence:', source_tokens: 160,
  base_pairs: 0, save_full: false}
entities: {model: en_core_web_sm, found_among: words}
selection: {clean: 1.0, noisy: 0.2, clean_share: null, noisy_share: null, dae_clean: 0,
  dae_noisy: 15, dae_clean_share: null, dae_noisy_share: 0.1, detector: cover-fast,
  detector_share: 0.1, gap: 0.2, likeness: 0.15, annotated: 320, against: visible,
  pairs: 160, min_pairs: 32}
training: {epochs: 1, batch_size: 4, micro_batch: 2, learning_rate: 0.001, dropout: false,
  summary_tokens: 64, lora_rank: 8}
decoding: {beams: 1, min_tokens: 0, max_tokens: 64, length_penalty: 1.0, no_repeat_ngram: 0}
sampling: {samples: 4, temperature: 0.9, top_k: 40}
sweep:
  alphas: [0.25, 0.5, 1.0]
  tolerance: 0.01
  shorter: 0.1
  copying: 0.03
cape:
  variants: [self]
  experiments: [other_pairs, expert_alone, dpo, asking, best_of, random_ranks, lead]
  seeds: [1, 2]
  seeded: [pp, token]
  editor_pairs: 1500
  start_epochs: 1
  precision_thresholds: [0.1, 0.25, 0.5, 0.75, 0.9]
  dae_thresholds: [2, 5, 10, 15]
metrics:
  validation: []
  test: []
  sampled: []
  table_3: [mnli, qafacteval-style]
  costly_rows: 60
  bertscore_model: distilbert/distilroberta-base@fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b
  bertscore_layer: 5
summac: {nli_model: cross-encoder/nli-MiniLM2-L6-H768@b95119ce93d3e065de6214e38cd4a97b0f2f2c6d,
  max_blocks: 100, bins: 50, train_articles: 40, validation_articles: 20, test_articles: 50}
detectors: {cover_model: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli@6f5cf0a2b59cabb106aca4c287eed12e357e90eb,
  large_model: FacebookAI/roberta-large-mnli@2a8f12d27941090092df78e4ba6f0928eb5eac98,
  question_model: google/flan-t5-base@7bcac572ce56db69c1ea7c8af255c5d7c9672fc2, answer_model: deepset/tinyroberta-squad2@12b287c9df677e28b07f0a023850dba68c997dbf,
  classifier_model: distilbert/distilroberta-base@fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b,
  synthetic_articles: 400, dae: shipped, dae_model: cross-encoder/nli-MiniLM2-L6-H768@b95119ce93d3e065de6214e38cd4a97b0f2f2c6d,
  epochs: 1, learning_rate: 2.0e-05}
benchmark:
  test_rows: null
  validation_rows: 200
  costly_rows: 80
  costly_validation_rows: 40
  summac_rows: 0
  timed_rows: 2
  costly_llm_rows: 50
  summedits_rows: 150
  data: synthetic
  parts: [overlap, cover, dae, summac]
ratings: {articles: 100, raters: 6, per_article: 2}
minutes: {09: 180.0}
downloads: {HuggingFaceTB/SmolLM2-135M-Instruct: 270, cross-encoder/nli-MiniLM2-L6-H768: 330,
  MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli: 380}
