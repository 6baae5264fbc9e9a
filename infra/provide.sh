#!/bin/sh
# Installs what a fresh clone lacks. Usage: infra/provide.sh [packages] [redis] [chromium] [luacheck]
set -eu
cd "$(dirname "$0")/.."

say() { echo "tickwright: $*" >&2; }
has() { command -v "$1" >/dev/null 2>&1; }

apt_install() {
  say "installing $1 with apt"
  if [ "$(id -u)" = 0 ]; then sudo=; else sudo=sudo; fi
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1" >/dev/null
}

provide_packages() {
  # npm writes node_modules/.package-lock.json last, so it also tells a whole install from a broken one.
  installed=node_modules/.package-lock.json
  if [ -f $installed ] && [ -z "$(find package-lock.json -newer $installed)" ]; then return; fi
  say "installing npm packages"
  npm install --include=dev --ignore-scripts --no-audit --no-fund
  touch $installed
}

has_redis() {
  for server in redis-server valkey-server .redis/bin/redis-server; do
    if "$server" --version 2>/dev/null | grep -Eq ' v=([7-9]|[1-9][0-9])\.'; then return; fi
  done
  return 1
}

provide_redis() {
  if has_redis; then return; fi
  say "found no Redis 7 or later, and no Valkey"
  if conda=$(command -v micromamba || command -v conda); then
    say "installing Redis from conda-forge into .redis/ with $conda"
    "$conda" create --yes --quiet --prefix "$PWD/.redis" --override-channels --channel conda-forge 'redis-server>=7'
  elif has brew; then
    say "installing redis with Homebrew"
    brew install redis
  elif has apt-get; then
    apt_install redis-server
  fi
  has_redis || { say "could not install Redis 7 or later; put redis-server or valkey-server on PATH"; exit 1; }
}

provide_chromium() {
  if has chromium; then return; fi
  has apt-get || { say "the browser tests need chromium on PATH"; exit 1; }
  apt_install chromium
}

provide_luacheck() {
  if has luacheck; then return; fi
  has apt-get || { say "checking the Lua needs luacheck on PATH"; exit 1; }
  apt_install lua-check
}

for need in "$@"; do "provide_$need"; done
