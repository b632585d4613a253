# Says what a system has. Calls of its functions are appended.

shopt -s nullglob

list_packages() {
	# shellcheck disable=SC2016
	dpkg-query --show --showformat '${db:Status-Abbrev} ${Package} ${Version} ${Provides}\n' 2>/dev/null
	local dirs dir files
	IFS=: read -r -a dirs <<<"$PATH"
	for dir in "${dirs[@]}" /usr{,/local}/{lib,lib64,lib/*-linux-gnu,share}/pkgconfig; do
		files=("$dir"/*)
		printf 'file %s\n' "${files[@]##*/}"
	done
}

# ask NAME PROGRAM ARGUMENT... prints what a program says, if it works.
ask() {
	local output line
	output=$("${@:2}" 2>&1 </dev/null) || return 0
	while IFS= read -r line; do echo "said $1 $line"; done <<<"$output"
}

ask_servers() {
	local path
	for path; do ask "$path" "$path" --version; done
}
