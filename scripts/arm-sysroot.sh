#!/bin/sh
# arm-sysroot.sh FOLDER: unpacks the distribution's arm64 builds of the trainer's libraries into FOLDER/root.
# apt keeps its state in FOLDER too, so this needs no root and leaves the system's architectures alone.
# ARM_APT_SOURCE is a sources.list line, for systems such as Ubuntu whose usual mirror has no arm64.
set -eu

mkdir -p "$1/lists/partial" "$1/debs" "$1/root"
folder=$(cd "$1" && pwd)
cd "$folder/debs"
touch "$folder/status"

set -- -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)" \
    -o "Dir::State::Lists=$folder/lists" -o "Dir::State::status=$folder/status" -o "Dir::Cache=$folder"

if [ -n "${ARM_APT_SOURCE:-}" ]; then
    echo "$ARM_APT_SOURCE" >"$folder/sources.list"
    set -- "$@" -o "Dir::Etc::SourceList=$folder/sources.list" -o Dir::Etc::SourceParts=/dev/null
fi
jpeg=libjpeg62-turbo
if grep -q '^ID=ubuntu' /etc/os-release; then jpeg=libjpeg-turbo8; fi
png=$(apt-cache depends libpng-dev | sed -n "s/^ *Depends: \(libpng16.*\)/\1/p")

apt-get "$@" update || echo "The package lists could not all be updated; trying with the ones at hand." >&2
apt-get "$@" download "$jpeg" "$jpeg-dev" libyaml-0-2 libyaml-dev libcjson1 libcjson-dev \
    libunistring-dev libpcre2-dev "$png" libpng-dev zlib1g zlib1g-dev nettle-dev \
    libopenblas0-openmp libopenblas-openmp-dev libgfortran5
for package in *.deb; do
    dpkg-deb -x "$package" "$folder/root"
done
