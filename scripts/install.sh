# shellcheck shell=bash
# Installing pinned peers and tools, for the scripts that source this.

missing() {
  echo "$0 needs $*" >&2
  exit 2
}

# install_npm FOLDER
install_npm() {
  cmp -s "$1/package-lock.json" "$1/node_modules/.installed" && return
  (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund)
  cp "$1/package-lock.json" "$1/node_modules/.installed"
}

# install_venv FOLDER REQUIREMENTS
install_venv() {
  cmp -s "$2" "$1/.installed" && return
  python3 -m venv --clear "$1"
  "$1/bin/pip" install --quiet --no-deps --requirement "$2"
  cp "$2" "$1/.installed"
}

# install_program PROGRAM DEBIAN_PACKAGE. Outside a container, that is left to the machine's owner.
install_program() {
  command -v "$1" >/dev/null && return
  { [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; } || missing "$1 on PATH: Debian's package is $2"
  apt-get update --quiet
  DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends "$2"
}

node_is_22() { node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)'; }

# Puts a pinned Node.js on PATH, unless the machine's own is new enough.
use_node_22() {
  command -v npm >/dev/null || missing "Node.js, with npm"
  node_is_22 && return
  install_npm tests/peers/node22
  PATH=$PWD/tests/peers/node22/node_modules/.bin:$PATH
  node_is_22 || missing "Node.js 22 or later: there is no pinned build for this machine"
}
