# Release tags look like v1.4.2.

is_release() {
  [[ $1 =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]
}

# newer A B succeeds if A is a later release than B.
newer() {
  [[ $1 > $2 ]]
}

# latest prints the latest release among the tags on standard input.
latest() {
  local tag best=v0.0.0
  while read -r tag; do
    if is_release "$tag" && newer "$tag" "$best"; then
      best=$tag
    fi
  done
  echo "$best"
}

next_patch() {
  echo "${1%.*}.$((10#${1##*.} + 1))"
}
