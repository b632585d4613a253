# shellcheck shell=bash disable=SC2317,SC2329 # The checkers are called by a name that is put together.
# Reads pairs of a checker and a path, and writes pairs of a path and its error, each ended by a NUL.
# Each language's checker is put in front of this. It prints nothing unless it is sure: a tool that is missing or broken says nothing about the file.

export LC_ALL=C

# sure PATTERN COMMAND... prints the output of a command that fails with a message like the pattern.
sure() {
  local output
  output=$("${@:2}" 2>&1) || { [[ $output =~ $1 ]] && printf '%s' "$output"; }
}

# The array "scripts" holds pairs of a checker and a pattern for the "#!" lines of its scripts.
# shellcheck disable=SC2154
check_script() {
  local line i
  line=$(head -c 200 "$1" | tr -d '\0' | head -n 1)
  for ((i = 0; i < ${#scripts[@]}; i += 2)); do
    if [[ $line == '#!'* && $line =~ ${scripts[i + 1]} ]]; then
      "check_${scripts[i]}" "$1"
      return
    fi
  done
}

while IFS= read -r -d '' checker && IFS= read -r -d '' path; do
  file=./$path
  [[ -f $file && ! -L $file ]] || continue
  if [[ $checker == data ]]; then
    # Data is parsed outside the sandbox, if it is small and is text.
    (($(wc -c <"$file") <= 262144)) && grep -qI . "$file" && printf '%s\0%s\0' "$path" "$(<"$file")"
  elif ! grep -qE '^[[:space:]]*(\{%|<%)' "$file"; then
    printf '%s\0%s\0' "$path" "$("check_$checker" "$file" </dev/null 2>/dev/null | head -n 12 | head -c 2000)"
  fi
done
exit 0
