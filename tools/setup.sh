#!/bin/sh
# Installs the Debian packages that are missing, and names them first.
# Usage: tools/setup.sh build|package|cluster|test|browser|fuzz|bench|lint...
set -eu

packages_of() {
    case $1 in
    build)
        echo gcc g++ libc6-dev cmake ninja-build pkg-config tzdata
        echo libcurl4-openssl-dev libssl-dev libevent-dev libcjson-dev libyaml-dev libexpat1-dev
        echo libnghttp2-dev zlib1g-dev
        echo libtomlplusplus-dev
        ;;
    package) echo dpkg-dev file ;;
    cluster) echo python3 python3-yaml openssl ca-certificates util-linux ;;
    test)
        echo libcmocka-dev python3-pytest python3-pytest-xdist python3-h2 python3-selenium procps
        echo groff-base zsh fish
        ;;
    browser) echo chromium chromium-driver ;;
    fuzz) echo clang libclang-rt-dev llvm python3 ;;
    bench) echo time python3-selenium ;;
    lint) echo clang-format clang-tidy libclang-rt-dev mypy shellcheck ;;
    *)
        echo "$0: unknown group '$1'; choose from build, package, cluster, test, browser, fuzz, bench and lint" >&2
        return 2
        ;;
    esac
}

is_installed() {
    dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

apt_get() {
    set -- env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "$0: sudo is missing. As root, run: apt-get install$missing" >&2
        exit 1
    fi
}

wanted=
for group in "$@"; do
    wanted="$wanted $(packages_of "$group")"
done

if ! command -v dpkg-query >/dev/null; then
    echo "Not a Debian system. This needs the equivalents of:$wanted" >&2
    exit 0
fi

missing=
for package in $wanted; do
    is_installed "$package" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing Debian packages:$missing"
# One unreachable source fails the update, though the others may have all that is needed.
apt_get update || true
# shellcheck disable=SC2086 # one word for each package
apt_get install --yes --no-install-recommends $missing >/dev/null
