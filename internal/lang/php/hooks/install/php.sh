# shellcheck shell=bash
echo "auto_prepend_file=$1/php/prepend.php" >"$1/php/agentfix.ini"
