latest_of() {
  printf '%s\n' "$@" | latest
}

test_latest_ignores_other_tags() {
  expect v1.2.0 "$(latest_of v1.1.5 v1.2.0 v2.0.0-rc1 nightly)"
}

test_latest_with_no_release() {
  expect v0.0.0 "$(latest_of nightly)"
}

test_next_patch() {
  expect v1.4.10 "$(next_patch v1.4.9)"
}
