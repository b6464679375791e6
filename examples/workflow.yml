# For a repository that builds llama-server. Copy it to .github/workflows/, and set
# the variables SCREEN_REPOSITORY (where your copy of screen is), SCREEN_REF (a commit
# of it) and MODEL_PATH (a GGUF file on the runner).
name: performance

on: pull_request

permissions:
  contents: read

concurrency:
  group: performance-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ab:
    # A fork's code must not run on a machine of your own.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux]
    timeout-minutes: 90
    env:
      MODEL_PATH: ${{ vars.MODEL_PATH }}
    steps:
      # This checks out the merge commit. Its first parent is the base, so only the pull request differs.
      - uses: actions/checkout@v4
        with:
          path: head
          fetch-depth: 2
          persist-credentials: false
      - name: Check out the base
        run: |
          rm -rf base
          git -C head worktree add --force --detach ../base HEAD^1

      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.SCREEN_REPOSITORY }}
          ref: ${{ vars.SCREEN_REF }}
          path: screen
          persist-credentials: false

      - name: Build both servers
        run: |
          for side in base head; do
            cmake -S "$side" -B "$side/build" -DCMAKE_BUILD_TYPE=Release
            cmake --build "$side/build" --target llama-server --parallel "$(nproc)"
          done

      - id: screen
        uses: ./screen
        with:
          base: base/build/bin/llama-server -m "$MODEL_PATH" -np 8 -c 16384 --port {port}
          head: head/build/bin/llama-server -m "$MODEL_PATH" -np 8 -c 16384 --port {port}
          args: --concurrency 1,8 --output-tokens 128 --budget 20m

      - if: always() && steps.screen.outputs.results
        uses: actions/upload-artifact@v4
        with:
          name: screen-${{ steps.screen.outputs.verdict }}
          path: ${{ steps.screen.outputs.results }}
