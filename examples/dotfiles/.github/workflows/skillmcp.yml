name: skillmcp

on:
  pull_request:
    paths: [skillmcp.yaml, skillmcp.lock, "skills/**"]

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
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/comment.md" --edit-last --create-if-none
