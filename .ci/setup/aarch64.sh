#!/usr/bin/env bash
# Unpacks Debian's arm64 Python into build/aarch64/root, for `make test-aarch64`.
# apt works in a folder of its own here, so this needs no root and installs nothing on the machine.
set -euo pipefail
cd "$(dirname "$0")/../.."
folder=$PWD/build/aarch64
[ -x "$folder/root/usr/bin/python3" ] && exit 0

rm -rf "$folder/apt"
mkdir -p "$folder"/apt/{lists/partial,archives/partial,root}
touch "$folder/apt/status"
apt_arm64() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$folder/apt" -o Dir::State::status="$folder/apt/status" -o Dir::Cache="$folder/apt" \
        -o Debug::NoLocking=true -o Acquire::Languages=none "$@"
}
apt_arm64 update
apt_arm64 install --download-only --no-install-recommends --yes python3 libpython3-dev libstdc++6

for package in "$folder"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder/apt/root"
done
mv "$folder/apt/root" "$folder/root"
rm -rf "$folder/apt"
