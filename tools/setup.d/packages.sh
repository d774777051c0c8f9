# shellcheck shell=bash
# Fetches packages from Debian, conda-forge and PyPI, through the machine's own configuration.
: "${root:?}" "${toolchain:?}" "${cache:?}"

die() {
  echo "setup: error: $*" >&2
  exit 1
}

# once NAME FUNCTION ARG...: runs `FUNCTION $toolchain/NAME ARG...` on an empty place, unless the
# same call has already finished there.
once() {
  local dir=$toolchain/$1
  [[ -f $dir/.recipe && $(<"$dir/.recipe") == "$dir $*" ]] && return
  echo "setup: installing $1" >&2
  rm -rf "$dir"
  "$2" "$dir" "${@:3}"
  echo "$dir $*" >"$dir/.recipe"
}

system_apt() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"
}

apt_install() {
  command -v apt-get >/dev/null || die "apt-get not found; install the equivalents of: $*"
  local package missing=() installed
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "setup: installing ${missing[*]}" >&2
  system_apt update || echo "setup: warning: some package lists are out of date" >&2
  system_apt install -y --no-install-recommends "${missing[@]}" >/dev/null
}

debian_mirror() {
  # shellcheck disable=SC2016 # apt expands the field.
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Created-By: Packages' | sed -n 1p
}

# Downloads packages of Debian's sid suite into the current directory. apt checks their signatures,
# in a state of its own, so the system never learns of sid.
download_from_sid() {
  [[ -n $(debian_mirror) ]] || system_apt update
  local mirror state=$cache/sid-lists
  mirror=$(debian_mirror)
  [[ -n $mirror ]] || die "the apt sources name no Debian mirror; install ROCm and set ROCM_PATH"
  mkdir -p "$state/lists/partial" "$state/none"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" \
    >"$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list"
    -o "Dir::Etc::SourceParts=$state/none" -o "Dir::State::Lists=$state/lists"
    -o "Dir::Cache=$state" -o Dir::State::status=/dev/null -o Acquire::Languages=none
    -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update --error-on=any
  "${apt[@]}" download "$@"
}

# sid_unpack DIR PACKAGE...: unpacks packages of sid without installing them.
sid_unpack() {
  local dir=$1 package missing=()
  shift
  mkdir -p "$dir" "$cache/sid"
  for package; do
    compgen -G "$cache/sid/${package}_*.deb" >/dev/null || missing+=("$package")
  done
  if ((${#missing[@]})); then
    mkdir -p "$cache/sid/partial"
    (cd "$cache/sid/partial" && download_from_sid "${missing[@]}" && mv ./*.deb ..)
  fi
  for package; do
    dpkg-deb --extract "$cache/sid/${package}"_*.deb "$dir"
  done
}

need_python_venv() { python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv; }

# python_env DIR REQUIREMENT...
python_env() {
  need_python_venv
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --no-compile --disable-pip-version-check "${@:2}"
}

# conda_env DIR SPEC...
conda_env() {
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
  else
    once conda-client python_env py-rattler==0.30.0
    "$toolchain/conda-client/bin/python" "$root/tools/setup.d/conda_env.py" "$@"
  fi
}
