name: Pages

# In the repository's settings, the source of Pages must be "GitHub Actions".
on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

# A later commit waits, so that an earlier one is never published over it.
concurrency: pages

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up
      - run: tox -e docs
      - uses: actions/upload-pages-artifact@v4
        with:
          path: build/website/site

  # Only this job may publish, and it runs none of the repository's code.
  deploy:
    if: github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
