extends: quick
description: CaPE on my own corpus
cape_only: true

corpus: {name: pairs.csv, validation: 80, test: 250, predictions: mine.csv}
model: {name: google/flan-t5-small, prompt: "Summarize:", source_tokens: 256}
selection: {noisy_share: 0.1}
training: {micro_batch: 4}
cape: {variants: [token, pp], experiments: [lead, seeds], seeds: [1], seeded: [pp]}
metrics: {test: [dae, cover]}
minutes: {"01": 2}
downloads: {google/flan-t5-small: 310}
