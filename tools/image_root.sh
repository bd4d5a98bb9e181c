#!/bin/sh
# Assembles the container image's whole file system from this Debian system: the binary, the
# libraries that it loads, CA certificates and time zones. There is no shell in it.
# Usage: tools/image_root.sh BINARY NEW-FOLDER
set -eu

if [ $# -ne 2 ]; then
    echo "usage: $0 BINARY NEW-FOLDER" >&2
    exit 2
fi
binary=$1
root=$2
umask 022

loaded=$(ldd "$binary")
if echo "$loaded" | grep 'not found' >&2; then
    exit 1
fi
libraries=$(echo "$loaded" | grep -o '/[^ ]*')

mkdir "$root"
install -D --strip "$binary" "$root/usr/bin/tenon"
install -D --mode 644 "$(dirname "$0")/../LICENSE" "$root/usr/share/doc/tenon/copyright"

packages="base-files ca-certificates tzdata"
for library in $libraries; do
    install -D "$library" "$root$library"
    # dpkg knows a file by the path in its package, with or without /usr.
    file=$(realpath "$library")
    owner=$(dpkg-query --search "$file" 2>/dev/null || dpkg-query --search "${file#/usr}")
    packages="$packages $(echo "$owner" | sed -n '$s/: .*//p')"
done

for file in /etc/ssl/certs/ca-certificates.crt /etc/os-release /etc/debian_version; do
    install -D --mode 644 "$file" "$root$file"
done
cp --recursive --parents /usr/share/zoneinfo /usr/share/common-licenses "$root"
# Zones with leap seconds, a second name for every zone, and a link to the builder's own.
rm -rf "$root/usr/share/zoneinfo/right" "$root/usr/share/zoneinfo/posix" \
    "$root/usr/share/zoneinfo/localtime"

# Each package's licence, and its version where vulnerability scanners look.
mkdir -p "$root/var/lib/dpkg/status.d"
for package in $packages; do
    name=${package%:*}
    install -D --mode 644 "/usr/share/doc/$name/copyright" "$root/usr/share/doc/$name/copyright"
    dpkg-query --status "$package" >"$root/var/lib/dpkg/status.d/$name"
done

echo 'tenon:x:65532:65532:tenon:/nonexistent:/nonexistent' >"$root/etc/passwd"
echo 'tenon:x:65532:' >"$root/etc/group"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
