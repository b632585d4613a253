# shellcheck shell=bash
check_python() {
  "$(command -v python3 || command -v python)" -I -S -W ignore -c '
import sys, traceback
try:
    compile(open(sys.argv[1], "rb").read(), sys.argv[1], "exec", dont_inherit=True)
except SyntaxError as error:
    sys.stdout.buffer.write("".join(traceback.format_exception_only(type(error), error)).encode("utf-8", "replace"))
' "$1"
}
scripts+=(python 'python([^2]|$)')
