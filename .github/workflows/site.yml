# Publishes the site, once the repository's Pages setting has "GitHub Actions" as its source.
name: Site

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: pages

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      # The site runs no model, so it needs none of the package's own dependencies.
      - run: pip install $(sed -nE 's/^ *- (sphinx|sphinx-mathjax-offline|myst-nb|furo)==?/\1==/p' environment.yml)
      - run: pip install --no-deps .
      - run: capelab book --out _site
      - uses: actions/upload-pages-artifact@v5

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
