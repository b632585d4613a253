# shellcheck shell=bash
check_ruby() { sure 'SyntaxError|syntax error|unterminated' ruby --disable-gems -W0 -c "$1"; }
scripts+=(ruby 'ruby')
