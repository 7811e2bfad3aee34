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
agentsync=$tools/agentsync
export AGENTSYNC_BINARY="$agentsync/node_modules/@dallay/agentsync-linux-x64/bin/agentsync"
if [ ! -e "$agentsync/installed" ]; then
  # Its command only starts the binary, which is released apart from it.
  npm install --prefix "$agentsync" --no-audit --no-fund --silent --omit=optional \
    @dallay/agentsync@1.45.0 @dallay/agentsync-linux-x64@1.50.1
  if ! "$AGENTSYNC_BINARY" --help >/dev/null 2>&1; then
    echo "agentsync needs glibc 2.39. Taking that from conda-forge, with micromamba and patchelf." >&2
    micromamba create --quiet --yes --prefix "$agentsync/glibc" --channel conda-forge sysroot_linux-64=2.39
    libraries=$agentsync/glibc/x86_64-conda-linux-gnu/sysroot/lib64
    patchelf --force-rpath --set-rpath "$libraries" --set-interpreter "$libraries/ld-linux-x86-64.so.2" \
      "$AGENTSYNC_BINARY"
  fi
  touch "$agentsync/installed"
fi
# Not an editable install: this is what users run.
"$tools/skillmcp/bin/pip" install --quiet pip==26.3.1  # older ones write a launcher that starts more slowly
"$tools/skillmcp/bin/pip" install --quiet --constraint "$here/../constraints.txt" "$here/..[test]"
PATH=$tools/skillmcp/bin:$tools/node_modules/.bin:$tools/apm/bin:$agentsync/node_modules/.bin:$PATH

# Some peers look for updates, so keep them off the network where the system allows it.
if command -v ip >/dev/null && unshare --map-root-user --net true 2>/dev/null; then
  exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh python "$here/bench.py" "$@"
fi
exec python "$here/bench.py" "$@"
