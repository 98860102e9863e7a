# Builds on a CPU runner and verifies on a GPU runner. Only then does `latest` move.
name: image

on:
  push:
    branches: [main]

permissions:
  contents: read
  packages: write

env:
  REPOSITORY: ghcr.io/${{ github.repository }}

jobs:
  build:
    runs-on: ubuntu-24.04
    outputs:
      image: ${{ steps.build.outputs.image }}
    steps:
      - uses: actions/checkout@v5
      - id: build
        uses: ./.github/actions/cudaimg
        with:
          image: ${{ env.REPOSITORY }}:candidate
          username: ${{ github.actor }}
          password: ${{ github.token }}
          release: ${{ vars.CUDAIMG_RELEASE }}
          release-sha256: ${{ vars.CUDAIMG_RELEASE_SHA256 }}

  verify:
    needs: build
    runs-on: [self-hosted, linux] # and your GPU runner's label
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/cudaimg
        with:
          command: verify
          image: ${{ needs.build.outputs.image }}
          username: ${{ github.actor }}
          password: ${{ github.token }}
          release: ${{ vars.CUDAIMG_RELEASE }}
          release-sha256: ${{ vars.CUDAIMG_RELEASE_SHA256 }}

  tag:
    needs: [build, verify]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/cudaimg
        with:
          command: tag
          image: ${{ needs.build.outputs.image }}
          tags: ${{ env.REPOSITORY }}:latest ${{ env.REPOSITORY }}:${{ github.sha }}
          username: ${{ github.actor }}
          password: ${{ github.token }}
          release: ${{ vars.CUDAIMG_RELEASE }}
          release-sha256: ${{ vars.CUDAIMG_RELEASE_SHA256 }}
