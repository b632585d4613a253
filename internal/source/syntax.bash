# shellcheck shell=bash disable=SC2317 # The checkers are called by a name that is put together.
# Reads pairs of a checker and a path, and writes pairs of a path and its error, each ended by a NUL.
# A checker prints nothing unless it is sure: a tool that is missing or broken says nothing about the file.

export LC_ALL=C

# sure PATTERN COMMAND... prints the output of a command that fails with a message like the pattern.
sure() {
  local output
  output=$("${@:2}" 2>&1) || { [[ $output =~ $1 ]] && printf '%s' "$output"; }
}

check_python() {
  "$(command -v python3 || command -v python)" -I -S -W ignore -c '
import sys, traceback
try:
    compile(open(sys.argv[1], "rb").read(), sys.argv[1], "exec", dont_inherit=True)
except SyntaxError as error:
    sys.stdout.buffer.write("".join(traceback.format_exception_only(type(error), error)).encode("utf-8", "replace"))
' "$1"
}

check_javascript() { NODE_OPTIONS='' node --experimental-vm-modules --no-warnings -e "$AGENTFIX_CHECK_JS" "$1"; }

check_go() { sure ':[0-9]+:[0-9]+: ' gofmt -e -l "$1"; }

check_shell() {
  [[ $(head -n 1 "$1") =~ ^#!.*(zsh|ksh|bats) ]] || sure 'syntax error|unexpected EOF' bash -O extglob -n "$1"
}

check_ruby() { sure 'SyntaxError|syntax error|unterminated' ruby --disable-gems -W0 -c "$1"; }

check_php() { sure 'Parse error' php -n -l "$1"; }

# From its input, rustfmt does not go on to the modules that a file names.
rustfmt_errors() { rustfmt --config-path /dev/null --color never --edition "$2" <"$1" >/dev/null; }

check_rust() {
  local output
  output=$(sure '--> ' rustfmt_errors "$1" 2021)
  if [[ $output ]] && ! rustfmt_errors "$1" 2015 && ! rustfmt_errors "$1" 2024; then printf '%s' "$output"; fi
}

check_java() {
  local output
  output=$(sure ':[0-9]+: error: ' javac -J-XX:TieredStopAtLevel=1 -proc:none -encoding UTF-8 -d /tmp \
    -XDshould-stop.ifError=PARSE -XDshould-stop.ifNoError=PARSE "$1")
  [[ $output =~ preview|unmappable|'not supported in' ]] || printf '%s' "$output"
}

# The build's flags are not known, so only a first error that no missing macro or header explains counts.
check_c() {
  local compiler=c++ first
  [[ $1 == *.c ]] && compiler=cc
  [[ ${1##*.} == h* ]] && return
  first=$("$compiler" -fsyntax-only -w -I. -Iinclude -Isrc "$1" 2>&1 | grep -m 1 'error: ')
  local certain="error: (expected .*(at end of input|before '(return|if|for|while|else|;|\})'|or '\)' before '\{')|missing terminating|unterminated|version control)"
  [[ $first == "$1":* && $first =~ $certain ]] && printf '%s' "$first"
}

check_script() {
  case $(head -c 200 "$1" | tr -d '\0' | head -n 1) in
  '#!'*python2*) ;;
  '#!'*python*) check_python "$1" ;;
  '#!'*[/\ ]node | '#!'*[/\ ]node\ *) check_javascript "$1" ;;
  '#!'*ruby*) check_ruby "$1" ;;
  '#!'*php*) check_php "$1" ;;
  '#!'*[/\ ]sh | '#!'*[/\ ]sh\ * | '#!'*[/\ ][bd]ash*) check_shell "$1" ;;
  esac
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
