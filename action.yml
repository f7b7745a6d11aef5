name: durable-debate review
description: AI agents review a pull request, check each other's findings, and keep its comments up to date.

inputs:
  agents:
    description: The agents, as `-a` takes them, with spaces between. Their keys go in the step's `env`.
    default: claude
  standby:
    description: Agents that take the seat of one that cannot go on, written like `agents`.
    default: ""
  fail-on:
    description: Fail for a finding this bad or worse. If empty, as the base's .debate.toml says, or else high.
    default: ""
  budget-usd:
    description: The most to spend on one run, in US dollars. If empty, there is no limit.
    default: "5"
  pr:
    description: The number of the pull request.
    default: ${{ github.event.pull_request.number }}
  post:
    description: Whether to comment on the pull request, `true` or `false`.
    default: "true"
  arguments:
    description: More arguments for `debate review`, one on each line.
    default: ""
  github-token:
    description: Reads the pull request, and writes the comments.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Install durable-debate and the agents
      shell: bash
      env:
        INPUT_AGENTS: ${{ inputs.agents }}
        INPUT_STANDBY: ${{ inputs.standby }}
      run: |
        pipx install "$GITHUB_ACTION_PATH" --pip-args="--constraint=$GITHUB_ACTION_PATH/.ci/constraints.txt"
        cd "$RUNNER_TEMP" # Away from any .npmrc that the pull request brings.
        read -rd '' -a agents <<<"$INPUT_AGENTS $INPUT_STANDBY" || true
        for agent in "${agents[@]}"; do
          name=${agent%%:*}
          if command -v "$name" >/dev/null; then continue; fi
          case $name in
            claude) npm install --global --allow-scripts=@anthropic-ai/claude-code @anthropic-ai/claude-code@2.1.358 ;;
            gemini) npm install --global @google/gemini-cli@0.72.0 ;;
            codex) npm install --global @openai/codex@0.177.3 ;;
            copilot) npm install --global @github/copilot@1.0.102 ;;
            opencode) npm install --global --allow-scripts=opencode-ai opencode-ai@1.19.5 ;;
            qwen) npm install --global @qwen-code/qwen-code@0.24.4 ;;
          esac
        done

    - name: Review the pull request
      shell: bash
      env:
        GH_REPO: ${{ github.server_url }}/${{ github.repository }}
        GH_TOKEN: ${{ inputs.github-token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.github-token }}
        INPUT_AGENTS: ${{ inputs.agents }}
        INPUT_STANDBY: ${{ inputs.standby }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BUDGET_USD: ${{ inputs.budget-usd }}
        INPUT_PR: ${{ inputs.pr }}
        INPUT_POST: ${{ inputs.post }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
      run: |
        refuse() { echo "::error::$1"; exit 2; }
        [[ $INPUT_PR ]] || refuse "This event has no pull request. Name one with the input pr."
        flags=("--pr=$INPUT_PR" --default-fail-on=high)
        case $INPUT_POST in
          true) flags+=(--post) ;;
          false) ;;
          *) refuse "The input post is true or false." ;;
        esac
        read -rd '' -a agents <<<"$INPUT_AGENTS" || true
        for agent in "${agents[@]}"; do flags+=(-a "$agent"); done
        read -rd '' -a standbys <<<"$INPUT_STANDBY" || true
        for agent in "${standbys[@]}"; do flags+=(--standby "$agent"); done
        if [[ $INPUT_FAIL_ON ]]; then flags+=("--fail-on=$INPUT_FAIL_ON"); fi
        if [[ $INPUT_BUDGET_USD ]]; then flags+=("--budget-usd=$INPUT_BUDGET_USD"); fi
        while IFS= read -r line; do
          if [[ $line ]]; then flags+=("$line"); fi
        done <<<"$INPUT_ARGUMENTS"

        # The runner obeys lines that start with two colons, and the review prints what models wrote.
        resume=$(od -An -N16 -tx8 /dev/urandom)
        resume=${resume// /}
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        debate review "${flags[@]}" 2>&1
