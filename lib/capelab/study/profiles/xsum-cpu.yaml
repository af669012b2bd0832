description: both papers on an XSum sample and nine human-labelled sets, with the published Flan-T5-small, sized for a CPU

corpus: {name: xsum, validation: 300, test: null}
model:
  name: google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab
  prompt: "Summarize this article in one sentence:"
  source_tokens: 256
# Each side of each contrast has about 1,000 pairs, which is enough for three draws that share none.
selection: {clean: 1.0, noisy: 0.1, dae_noisy_share: 0.15, pairs: 330}
training: {epochs: 1, batch_size: 8, learning_rate: 3.0e-4}
cape:
  variants: [dp, pp, dd, pd]
  experiments: [ensemble, pp, pp_clean, pp_cc, single, threshold, table_3,
                lead, random_control, cape_ss, cape_token, cape_token_d, seeds, second_opinion]
  seeded: [dp, pp, dd, pd, token, expert_only, random_control]
metrics:
  validation: [dae]
  test: [dae]
  sampled: [bertscore, questeval-style]
summac: {train_articles: 500}
benchmark:
  data: human
  summac_rows: 200
  parts: [overlap, cover, dae, small, summac, document, granularity, medium, large, factcc, questions, timing,
          llm, llm_sample]

minutes: {"01": 12, "02": 15, "03": 53, "04": 17, "05": 1, "06": 275, "07": 480, "08": 0.5}
downloads:
  google/flan-t5-small: 310
  google/flan-t5-base: 990
  distilbert/distilroberta-base: 335
  deepset/tinyroberta-squad2: 330
  cross-encoder/nli-MiniLM2-L6-H768: 330
  MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli: 380
  MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli: 870
  FacebookAI/roberta-large-mnli: 1430
