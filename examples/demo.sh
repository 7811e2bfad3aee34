#!/bin/sh
# Plans and applies the quickstart in a scratch home, which is removed afterwards. Yours is not read.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$here/quickstart/home/." "$scratch"
mkdir "$scratch/dotfiles"
cp -R "$here/quickstart/skillmcp.yaml" "$here/quickstart/skills" "$scratch/dotfiles"
cd "$scratch/dotfiles"

show() {
  printf '\n$ skillmcp %s\n' "$*"
  env -i PATH="$PATH" HOME="$scratch" FORCE_COLOR="${FORCE_COLOR:-}" NO_COLOR="${NO_COLOR:-}" \
    GITHUB_TOKEN=example skillmcp "$@"
}

show plan
show apply --yes
show list
show plan
