#!/bin/sh
# Builds the image with buildah, as root, into a store of its own: build-image.sh STORE
#
# With BASES=debootstrap it reaches no registry: Debian with its Python, and conda-forge's Node.js on top, stand in for
# the Dockerfile's bases. They trust the authorities that this machine does.
set -eu
store=$1
buildah() { command buildah --root "$store/images" "$@"; }

stand_in() {
    [ -d "$store/debian" ] || {
        debootstrap --variant=minbase --include=python3,python3-pip,ca-certificates bookworm "$store/debian.new"
        mv "$store/debian.new" "$store/debian"
    }
    base=$(buildah from scratch)
    root=$(buildah mount "$base")
    cp -a "$store/debian/." "$root"
    ln -s python3 "$root/usr/bin/python"
    rm "$root"/usr/lib/python3*/EXTERNALLY-MANAGED "$root"/var/cache/apt/archives/*.deb
    authorities=/etc/ssl/certs/ca-certificates.crt
    cp $authorities "$root$authorities"
    buildah config --env PATH=/opt/node/bin:/usr/local/bin:/usr/bin:/bin --env SSL_CERT_FILE=$authorities \
        --env PIP_CERT=$authorities --env NODE_EXTRA_CA_CERTS=$authorities "$base"
    buildah commit --quiet "$base" "$(named python)"
    node=$(.venv/bin/python -c 'from cauce.dev.conda import conda_bin; print(conda_bin("nodejs", "22").parent)')
    cp -a "$node" "$root/opt/node"
    buildah commit --quiet --rm "$base" "$(named node)"
}

named() { sed -n "s/^FROM \($1:[^ ]*\).*/localhost\/\1/p" Dockerfile | head -n 1; }

mkdir -p "$store"
pull=--pull
if [ "${BASES:-}" = debootstrap ]; then
    pull=--pull-never
    buildah images "$(named node)" >/dev/null 2>&1 || stand_in
fi
buildah build $pull --layers --network host --tag cauce .
