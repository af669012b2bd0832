extends: xsum-cpu
description: CaPE_PP and the copying controls on XSum, with the published Flan-T5-large and its encoder frozen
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
  variants: [pp]
  experiments: [copying]
  seeded: [pp, expert_only, anti_only, lean, random_control, ensemble]
metrics: {validation: [], test: [dae], sampled: []}

minutes: {"03": 85, "06": 20}
downloads:
  google/flan-t5-large: 3140
