# shellcheck shell=bash
# From its input, rustfmt does not go on to the modules that a file names.
rustfmt_errors() { rustfmt --config-path /dev/null --color never --edition "$2" <"$1" >/dev/null; }

check_rust() {
  local output
  output=$(sure '--> ' rustfmt_errors "$1" 2021)
  if [[ $output ]] && ! rustfmt_errors "$1" 2015 && ! rustfmt_errors "$1" 2024; then printf '%s' "$output"; fi
}
