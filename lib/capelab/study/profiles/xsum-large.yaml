extends: xsum-cpu
description: CaPE, the lean contrast, their rivals and their controls on XSum, with the published Flan-T5-large and its encoder frozen
cape_only: true

corpus: {validation: 200, test: 600}
model:
  name: google/flan-t5-large@0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a
  source_tokens: 512
selection: {pairs: 300}
# The paper trains every weight. With only an adapter on the decoder, each article is encoded once for all systems.
training: {frozen_encoder: true, lora_rank: 8, learning_rate: 3.0e-3}
# A contrast of adapters is a short step, so the sweep goes well past 1.
sweep: {rule: smooth, alphas: [1, 2, 3, 4]}
cape:
  variants: [pp, dp]
  # The part every_weight needs 22 GB of memory, so it runs only when --parts names it.
  experiments: [beams, copying, seeds, second_opinion]
  seeded: [pp, lean, random_control, ensemble, expert_only, anti_only]
metrics: {validation: [], test: [dae], sampled: [], second_opinion: [nli-document], costly_rows: 200}
summac: {nli_model: MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli@b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7}

minutes: {"03": 145, "06": 520}
downloads:
  google/flan-t5-large: 3140
  cross-encoder/nli-MiniLM2-L6-H768: 330
  MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli: 380
  MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli: 870
