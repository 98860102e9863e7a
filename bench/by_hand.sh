#!/bin/bash
# The best pipeline without a builder: by_hand.sh STACK SCRATCH REGISTRY UV_FLAG...
# It pushes `script:latest`, on the image `base` of the same registry.
set -euo pipefail
stack=$1 scratch=$2 api=http://$3/v2
shift 3

"$stack/uv" pip install --python /usr/bin/python3 --target "$scratch/opt/venv" --no-cache \
  --find-links "$stack/wheels" -r "$stack/large.txt" -r "$stack/small.txt" "$@"
cp -r "$stack/app" "$scratch"
cd "$scratch"

sha256() { openssl dgst -sha256 -r | sed 's/^/sha256:/; s/ .*//'; }
mkfifo plain
sha256 <plain >diff-id &
layer=$(tar -c opt app | tee plain | zstd -3 -T0 | tee layer | sha256)
wait

upload() {
  location=$(curl -fsS -X POST -w '%header{location}' "$api/script/blobs/uploads/")
  curl -fsS -T "$1" "$location&digest=$2"
}
upload layer "$layer"
manifest_type=application/vnd.oci.image.manifest.v1+json
curl -fsS -H "Accept: $manifest_type" "$api/base/manifests/latest" >base
for digest in $(jq -r '.layers[].digest' base); do
  curl -fsS -X POST "$api/script/blobs/uploads/?mount=$digest&from=base"
done
curl -fsS "$api/base/blobs/$(jq -r .config.digest base)" |
  jq --arg id "$(cat diff-id)" '.rootfs.diff_ids += [$id] | del(.history)' >config
config=$(sha256 <config)
upload config "$config"
jq --arg config "$config" --arg layer "$layer" \
  --argjson sizes "[$(stat -c %s config), $(stat -c %s layer)]" \
  '.config += {digest: $config, size: $sizes[0]} | .layers += [{digest: $layer, size: $sizes[1],
    mediaType: "application/vnd.oci.image.layer.v1.tar+zstd"}]' base |
  curl -fsS -X PUT -H "Content-Type: $manifest_type" --data-binary @- "$api/script/manifests/latest"
