#!/bin/sh
# Starts the program that this file is named after, on the release's own glibc and libraries.
# No variable is used for that, so the host's programs keep the host's libraries.
self=$(readlink -f "$0")
home=${self%/*}
[ -n "${CUDAIMG_DEBIAN_KEYRING:-}" ] || export CUDAIMG_DEBIAN_KEYRING="$home/debian-archive-keyring.gpg"
# libcurl looks for the host's certificate authorities only where Debian keeps them.
if [ -z "${SSL_CERT_FILE:-}" ] && [ ! -s /etc/ssl/certs/ca-certificates.crt ]; then
  for SSL_CERT_FILE in /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem "$home/ca-certificates.crt"; do
    [ -s "$SSL_CERT_FILE" ] && break
  done
  export SSL_CERT_FILE
fi
exec "$home/ld.so" --argv0 "$self" --library-path "\$ORIGIN/lib" "$self.bin" "$@"
