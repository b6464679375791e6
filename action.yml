name: screen ab
description: Fail a change that makes an LLM inference server slower

inputs:
  base:
    description: Shell command that starts the baseline server; {port} is a free port
    required: true
  head:
    description: Shell command that starts the changed server; {port} is a free port
    required: true
  args:
    description: More flags of `screen ab`. Quotes group words; nothing is expanded
    default: ""
  strict:
    description: Fail, rather than warn, when only noise hides the verdict
    default: "false"
  working-directory:
    description: Folder in which both commands run
    default: "."
  setup-go:
    description: Install Go; "false" builds with the one on PATH
    default: "true"

outputs:
  verdict:
    description: pass, regression, inconclusive or error
    value: ${{ steps.ab.outputs.verdict }}
  results:
    description: Folder with report.html, runs.jsonl and the servers' logs
    value: ${{ steps.ab.outputs.results }}

runs:
  using: composite
  steps:
    - if: inputs.setup-go == 'true'
      uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false

    - id: build
      name: Build screen
      shell: bash
      env:
        GOWORK: "off" # the action may be checked out inside the caller's Go workspace
      run: |
        go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/llm-screen" ./cmd/screen

    - id: ab
      name: Compare head with base
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs go through the environment, so that none becomes part of the script.
      env:
        SCREEN_ACTION_BASE: ${{ inputs.base }}
        SCREEN_ACTION_HEAD: ${{ inputs.head }}
        SCREEN_ACTION_ARGS: ${{ inputs.args }}
        SCREEN_ACTION_STRICT: ${{ inputs.strict }}
      run: |
        screen=$RUNNER_TEMP/llm-screen
        results=$(mktemp -d "$RUNNER_TEMP/screen.XXXXXX")
        export SCREEN_DIR=${SCREEN_DIR:-$results/store}
        echo "results=$results" >>"$GITHUB_OUTPUT"

        # finish VERDICT EXIT [LEVEL MESSAGE]
        finish() {
          echo "verdict=$1" >>"$GITHUB_OUTPUT"
          if [[ $# -gt 2 ]]; then echo "::$3 title=screen::$4"; fi
          exit "$2"
        }

        if [[ $SCREEN_ACTION_STRICT != true && $SCREEN_ACTION_STRICT != false ]]; then
          finish error 2 error "Set strict to true or false."
        fi
        if [[ -z $SCREEN_ACTION_BASE || -z $SCREEN_ACTION_HEAD ]]; then
          finish error 2 error "Set both base and head to a command that starts a server."
        fi

        # xargs honours quotes as a shell does, but expands and runs nothing.
        words=()
        xargs printf '%s\0' ab <<<"$SCREEN_ACTION_ARGS" >"$results/words" ||
          finish error 2 error "Close the open quote in args."
        while IFS= read -r -d '' word; do words+=("$word"); done <"$results/words"
        rm "$results/words"

        # --allow-inconclusive, in args or a config file, would report noise as a pass.
        code=0
        "$screen" "${words[@]}" --a-cmd "$SCREEN_ACTION_BASE" --b-cmd "$SCREEN_ACTION_HEAD" \
          --allow-inconclusive=false --out "$results/runs.jsonl" || code=$?

        # diff exits with the verdict again; only the page is wanted here.
        "$screen" diff "$results/runs.jsonl" --format html --no-github-summary \
          </dev/null >"$results/report.html" 2>/dev/null || true
        if [[ ! -s $results/report.html ]]; then rm "$results/report.html"; fi

        # The saved runs tell whether noise is all that stands in the way of a pass.
        if [[ $code == 3 ]] && ! "$screen" diff "$results/runs.jsonl" --allow-inconclusive --no-github-summary \
          </dev/null >/dev/null 2>&1; then
          finish inconclusive 3 error "There is too little evidence, or a sign of a loss; see the job summary."
        fi

        unsure="Noise hides the answer. Raise --budget or --margin, or use a quieter runner."
        case $code,$SCREEN_ACTION_STRICT in
          0,*) finish pass 0 ;;
          1,*) finish regression 1 error "Head is worse than base; see the job summary." ;;
          3,false) finish inconclusive 0 warning "$unsure" ;;
          3,true) finish inconclusive 3 error "$unsure" ;;
          *) finish error "$code" error "There is no verdict; the end of this step's log says why." ;;
        esac
