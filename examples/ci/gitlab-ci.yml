# Builds on a CPU runner and verifies on a GPU runner. Only then does `latest` move.
# The project's variables CUDAIMG_RELEASE and CUDAIMG_RELEASE_SHA256 name cudaimg's tarball.
stages: [build, verify, tag]

.cudaimg:
  image: buildpack-deps:trixie-curl
  variables:
    CUDAIMG_REGISTRY: $CI_REGISTRY
    CUDAIMG_REGISTRY_USER: $CI_REGISTRY_USER
    CUDAIMG_REGISTRY_PASSWORD: $CI_REGISTRY_PASSWORD
  before_script:
    - tools=$(mktemp -d)
    - curl --fail --silent --show-error --location --output "$tools/release" "$CUDAIMG_RELEASE"
    - echo "$CUDAIMG_RELEASE_SHA256  $tools/release" | sha256sum --check
    - tar --extract --strip-components=1 --directory "$tools" --file "$tools/release"
    - export PATH="$tools/bin:$PATH"

build:
  extends: .cudaimg
  stage: build
  script:
    - candidate=$CI_REGISTRY_IMAGE:candidate
    # Only the GPU runner's platform, since the next job could test no other image of an index.
    - digest=$(cudaimg build cudaimg.yaml --locked --platform linux/amd64 --push "$candidate" --cache-from "$candidate")
    - echo "BUILT_IMAGE=$CI_REGISTRY_IMAGE@$digest" > built.env
  artifacts:
    reports:
      dotenv: built.env

# The image tests itself, under the runner's own container runtime.
verify:
  stage: verify
  tags: [gpu]
  image:
    name: $BUILT_IMAGE
    entrypoint: [""]
  variables:
    GIT_STRATEGY: none
  script:
    - /opt/cudaimg/verify

tag:
  extends: .cudaimg
  stage: tag
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - cudaimg push "$BUILT_IMAGE" "$CI_REGISTRY_IMAGE:latest" "$CI_REGISTRY_IMAGE:$CI_COMMIT_SHA"
