# shellcheck shell=bash
# Sourced by the other scripts, to get what a fresh machine lacks.

as_root() {
  if [ "$(id -u)" = 0 ]; then env "$@"; else sudo env "$@"; fi
}

update_packages() { as_root apt-get update -qq; }

# Installs one package, given its names for apt-get, dnf and Homebrew.
install_package() {
  echo "Installing $1." >&2
  if command -v apt-get >/dev/null; then
    update_packages
    as_root DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1"
  elif command -v dnf >/dev/null; then
    as_root dnf install -y "$2"
  elif command -v brew >/dev/null; then
    brew install "$3"
  else
    echo "Install $1, then run this again." >&2
    return 1
  fi
}

# Makes an empty Python virtual environment in a folder.
make_venv() {
  command -v python3 >/dev/null || install_package python3 python3 python
  python3 -c 'import ensurepip' 2>/dev/null || install_package python3-venv python3-pip python
  python3 -m venv --clear "$1"
}
