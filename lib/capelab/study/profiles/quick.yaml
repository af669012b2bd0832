description: CaPE_PP and SummaC on the News Articles corpus, with small models

corpus: {name: news-articles, validation: 80, test: 250}
model:
  name: google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab
  prompt: "Summarize this article in one sentence:"
  source_tokens: 256
# Few pairs and few alphas keep a first run short.
selection: {clean: 1.0, noisy: 0.2, pairs: 128}
sweep: {alphas: [0.2, 0.6, 1.0]}
training: {epochs: 1, batch_size: 8, learning_rate: 3.0e-4}
cape: {variants: [pp], experiments: [lead, copying], copy_rewards: [2]}
metrics: {costly_rows: 40}
# Ten sentences are a little more than the summarizer reads.
summac: {max_blocks: 10, train_articles: 30, validation_articles: 15, test_articles: 30}
detectors:
  cover_model: cross-encoder/nli-MiniLM2-L6-H768@b95119ce93d3e065de6214e38cd4a97b0f2f2c6d

minutes: {"01": 1, "02": 3, "03": 2.5, "04": 2.5, "05": 0.5, "06": 1.5, "07": 0.5, "08": 0.2, "09": 0.2}
downloads:
  News Articles corpus: 11
  google/flan-t5-small: 310
  distilbert/distilroberta-base: 335
  cross-encoder/nli-MiniLM2-L6-H768: 330
