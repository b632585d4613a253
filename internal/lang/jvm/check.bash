# shellcheck shell=bash
check_java() {
  local output
  output=$(sure ':[0-9]+: error: ' javac -J-XX:TieredStopAtLevel=1 -proc:none -encoding UTF-8 -d /tmp \
    -XDshould-stop.ifError=PARSE -XDshould-stop.ifNoError=PARSE "$1")
  [[ $output =~ preview|unmappable|'not supported in' ]] || printf '%s' "$output"
}
