#!/bin/sh
# Installs skillmcp and its peers under benchmarks/.tools, and runs the benchmarks. Needs npm and git.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
tools=$here/.tools

if [ ! -e "$tools/installed" ]; then
  mkdir -p "$tools"
  npm install --prefix "$tools" --no-audit --no-fund --silent node@22 \
    @sentry/dotagents@1.19.0 rulesync@17.0.0 @intellectronica/ruler@0.3.44 skills@1.7.4
  "${PYTHON:-python3}" -m venv "$tools/apm"
  "$tools/apm/bin/pip" install --quiet apm-cli==0.35.0
  "${PYTHON:-python3}" -m venv "$tools/skillmcp"
  touch "$tools/installed"
fi
# Not an editable install: this is what users run.
"$tools/skillmcp/bin/pip" install --quiet --constraint "$here/../constraints.txt" "$here/..[test]"
PATH=$tools/skillmcp/bin:$tools/node_modules/.bin:$tools/apm/bin:$PATH

# Some peers look for updates, so keep them off the network where the system allows it.
if command -v ip >/dev/null && unshare --map-root-user --net true 2>/dev/null; then
  exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh python "$here/bench.py" "$@"
fi
exec python "$here/bench.py" "$@"
