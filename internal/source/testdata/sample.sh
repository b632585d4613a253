#!/bin/sh
# PROSE
set -eu
LIMIT=3
hit_one_liner() { echo $((0 - $1)) "${#1}" a#kept; } # PROSE
hit_status()
{
  status=$?
  case $status in 7) echo seven ;; *) echo other ;; esac
  cat <<-'END'
	# kept, it's }
	not_a_function() { :; }
	END
}
hit_subshell() ( echo "$(echo "# kept )")" $((1 << LIMIT)) )
miss_function() {
  :
}
hit_one_liner 2
(exit 7) || hit_status
hit_subshell
