name: skillmcp

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install skillmcp
        env:
          # A repository variable: skillmcp's git address and a commit, as git+https://...@COMMIT
          SKILLMCP: ${{ vars.SKILLMCP_REQUIREMENT }}
        run: pip install "$SKILLMCP"
      - name: Validate
        run: skillmcp validate
      - name: Compare
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          skillmcp diff "$BASE" --format markdown > "$RUNNER_TEMP/comment.md"
          cat "$RUNNER_TEMP/comment.md" >> "$GITHUB_STEP_SUMMARY"
      - name: Comment
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        # Other workflows comment as the same bot, so ours is known by its first line.
        run: |
          mark='<!-- skillmcp -->'
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours=".[] | select(.user.login == \"github-actions[bot]\" and (.body | startswith(\"$mark\"))) | .id"
          ids=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours")
          id=$(echo "$ids" | head -n 1)
          { echo "$mark"; cat "$RUNNER_TEMP/comment.md"; } > "$RUNNER_TEMP/body.md"
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field "body=@$RUNNER_TEMP/body.md"
          elif ! grep -qx '### skillmcp: No changes.' "$RUNNER_TEMP/comment.md"; then
            gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$RUNNER_TEMP/body.md"
          fi
