#!/bin/bash
# Runs Windows CPython under Wine, with the project's dependencies and Windows Node.
#
#   bash tests/windows/wine.sh FOLDER                         sets FOLDER up, once
#   bash tests/windows/wine.sh FOLDER -m pytest tests/web     then runs python.exe with these arguments
#
# It needs x86-64 Linux with wine, binutils, python3 and micromamba. Only setting up needs a network.
# The checkout is used in place, and C: is FOLDER/prefix/drive_c.
set -euo pipefail
mkdir -p "${1:?usage: wine.sh FOLDER [PYTHON ARGUMENTS]}"
dir=$(cd "$1" && pwd)
root=$(cd "$(dirname "$0")/../.." && pwd)
packages=$dir/python/Lib/site-packages
shift

require() {
  command -v "$1" >/dev/null || { echo "wine.sh: $1 is missing. $2" >&2; exit 1; }
}

install_python() {
  CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --root-prefix "$dir/tmp/mamba" --prefix "$dir/python" \
    --platform win-64 --override-channels --channel conda-forge python=3.12 nodejs
  mv "$dir/python/lib" "$dir/tmp/lib" # pip, in the POSIX layout, whose name clashes with Lib
  cp -R "$dir"/tmp/lib/python3.12/site-packages/pip* "$packages"
}

install_packages() {
  # uv, because pip would judge markers such as pywin32's by this machine.
  python3 -m venv "$dir/tmp/uv"
  "$dir/tmp/uv/bin/pip" install --quiet uv
  "$dir/tmp/uv/bin/uv" pip install --quiet --no-cache --python "$dir/tmp/uv/bin/python" \
    --python-platform windows --python-version 3.12 --only-binary :all: --target "$packages" \
    --constraint "$root/constraints.txt" --requirement "$root/pyproject.toml" --extra test
}

# As pip would make them: its launcher, an interpreter line and a zip.
install_commands() {
  mkdir "$dir/tmp/empty"
  for command in skillmcp=reconciler.__main__:start dsh=deepseek_harness_runtime:main; do
    python3 -m zipapp "$dir/tmp/empty" --main "${command#*=}" --output "$dir/tmp/main.zip"
    echo '#!<launcher_dir>\python.exe' |
      cat "$packages/pip/_vendor/distlib/t64.exe" - "$dir/tmp/main.zip" >"$dir/python/${command%=*}.exe"
  done
}

# Wine 8 lacks a DLL that Rust extensions such as pydantic's import, and aborts in the optional _wmi.
mend_wine() {
  echo 'LIBRARY bcryptprimitives.dll EXPORTS ProcessPrng = advapi32.SystemFunction036' >"$dir/tmp/shim.def"
  ld -m i386pep --shared --entry 0 "$dir/tmp/shim.def" -o "$dir/python/bcryptprimitives.dll"
  rm "$dir/python/DLLs/_wmi.pyd"
}

require wine "On Debian: apt-get install wine wine64"
wanted=$(cat "$root/constraints.txt" "$0" | cksum)
if [ "$(cat "$dir/installed" 2>/dev/null)" != "$wanted" ]; then
  require ld "On Debian: apt-get install binutils"
  require micromamba "It fetches Python and Node for Windows: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  rm -rf "$dir/installed" "$dir/python" "$dir/tmp"
  install_python
  install_packages
  install_commands
  mend_wine
  rm -rf "$dir/tmp"
  echo "$wanted" >"$dir/installed"
fi >&2
echo "Z:$root" >"$packages/project.pth"
cp "$root/tests/windows/under_wine.py" "$packages/sitecustomize.py"
[ $# -gt 0 ] || exit 0

mkdir -p "$dir/home"
export HOME="$dir/home" WINEPREFIX="$dir/prefix" WINEPATH="Z:$dir/python;Z:$dir/python/Library/bin" LC_ALL=C.UTF-8
export WINEDEBUG="${WINEDEBUG:--all}" WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
unset PYTHONDONTWRITEBYTECODE
if [ ! -e "$WINEPREFIX/system.reg" ]; then
  wine winecfg -v win10 >&2 # Wine 8 starts as Windows 7
  wineserver --wait
fi
WINEDLLOVERRIDES+=";mountmgr.sys=" # every stat would ask it about the drive, which doubles the time
# Through pipes: Python cannot start if Wine hands it a Unix file as a standard stream.
{ wine "$dir/python/python.exe" "$@" 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat
