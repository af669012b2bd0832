description: CaPE for a chat model, from its own ranked samples of XSum's documents, sized for a CPU

corpus: {name: xsum, validation: 120, test: 400}
model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac
  prompt: "Summarize this article in one sentence:"
  source_tokens: 160
sampling: {samples: 6, temperature: 0.3}  # cool samples share most of their words
selection: {annotated: 480, pairs: 128, min_pairs: 16, gap: 0.1, overlap: 0.5}
training: {lora_rank: 8, batch_size: 4, micro_batch: 2, learning_rate: 1.0e-3}
sweep: {alphas: [0.5, 1.0, 2.0]}
cape:
  variants: [self]
  experiments: [other_pairs, expert_alone, dpo, asking, best_of, random_ranks, lead]
metrics: {sampled: []}

minutes: {"09": 180}
downloads:
  HuggingFaceTB/SmolLM2-135M-Instruct: 270
  cross-encoder/nli-MiniLM2-L6-H768: 330
  MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli: 380
