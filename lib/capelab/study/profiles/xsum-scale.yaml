extends: xsum-cpu
description: three draws of the lean contrast and of its random control on XSum, with the published Flan-T5-base, sized for a CPU
cape_only: true

model:
  name: google/flan-t5-base@7bcac572ce56db69c1ea7c8af255c5d7c9672fc2
training: {micro_batch: 4}
# The variant is ours, so alpha is chosen as for a model of your own. A low rank shortens the step, so the sweep passes 1.
sweep: {rule: smooth, alphas: [0.5, 1.0, 1.5]}
cape:
  variants: [lean]
  experiments: [lead, seeds]
  seeded: [lean, random_control]
metrics: {validation: [cover], test: [dae, cover], sampled: []}

minutes: {"01": 1, "02": 25, "03": 45, "05": 1.5, "06": 160}
downloads:
  google/flan-t5-base: 990
  cross-encoder/nli-MiniLM2-L6-H768: 330
  MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli: 380
