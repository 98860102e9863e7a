#!/bin/bash
# The work of action.yml, which describes the inputs.
set -euo pipefail

fail() {
  echo "::error title=cudaimg::$1" >&2
  exit 2
}

work=$(mktemp -d "$RUNNER_TEMP/cudaimg.XXXXXX")
if [ -n "$INPUT_RELEASE" ]; then
  tarball=$INPUT_RELEASE
  if [[ $tarball == *://* ]]; then
    [ -n "$INPUT_RELEASE_SHA256" ] || fail "a release from a URL needs release-sha256"
    tarball=$work/release.tar.gz
    curl --fail --silent --show-error --location --retry 3 --output "$tarball" --url "$INPUT_RELEASE"
  fi
  if [ -n "$INPUT_RELEASE_SHA256" ] && [ "$(sha256sum <"$tarball")" != "${INPUT_RELEASE_SHA256,,}  -" ]; then
    fail "the release does not match release-sha256"
  fi
  tar --extract --gzip --strip-components=1 --directory "$work" <"$tarball"
  PATH=$work/bin:$PATH
  echo "$work/bin" >>"$GITHUB_PATH"
fi
command -v cudaimg >/dev/null || fail "cudaimg is not on PATH: set the input release"

# GitHub's owners and repositories may have capitals, which a registry's may not.
repository_of() {
  local name=${1%@*}
  [[ ${name##*/} != *:* ]] || name=${name%:*}
  echo "$name"
}
normal() {
  local name
  name=$(repository_of "$1")
  echo "${name,,}${1#"$name"}"
}
image=$(normal "$INPUT_IMAGE")

if [ -n "$INPUT_PASSWORD" ]; then
  host=${image%%/*}
  [[ $image == */* && ($host == *[.:]* || $host == localhost) ]] || host=docker.io
  export CUDAIMG_REGISTRY=$host CUDAIMG_REGISTRY_USER=$INPUT_USERNAME CUDAIMG_REGISTRY_PASSWORD=$INPUT_PASSWORD
fi
mapfile -t arguments < <(grep . <<<"$INPUT_ARGUMENTS")

case $INPUT_COMMAND in
build)
  cudaimg build --locked --push "$image" --cache-from "$image" --digest-file "$work/digest" \
    "${arguments[@]}" -- "$INPUT_SPEC"
  ;;
verify)
  cudaimg verify --attest "${arguments[@]}" -- "$image"
  exit
  ;;
tag)
  read -r -d '' -a tags <<<"$INPUT_TAGS" || true
  for i in "${!tags[@]}"; do tags[i]=$(normal "${tags[i]}"); done
  cudaimg push --digest-file "$work/digest" "${arguments[@]}" -- "$image" "${tags[@]}"
  ;;
*) fail "command must be build, verify or tag" ;;
esac

digest=$(cat "$work/digest")
printf 'digest=%s\nimage=%s@%s\n' "$digest" "$(repository_of "$image")" "$digest" >>"$GITHUB_OUTPUT"
