# Installs packages into $prefix with $micromamba, inside a sandbox. One call of a function is appended.
# shellcheck disable=SC2154

set -e
shopt -s nullglob

# create [OPTION] SPEC...
create() {
	"$micromamba" create --yes --no-rc --root-prefix /tmp/mamba --prefix "$prefix" --always-copy \
		--override-channels --channel "${CONDA_CHANNEL_ALIAS:+${CONDA_CHANNEL_ALIAS%/}/}conda-forge" \
		--ssl-verify "$SSL_CERT_FILE" "$@" >/dev/null
}

# files_of DIR SPEC... prints the names in a directory that belong to the packages, or to their parts, such as NAME-base.
files_of() {
	local spec
	for spec in "${@:2}"; do
		grep -ho "\"$1/[^\"/]*" /dev/null "$prefix/conda-meta/${spec%%[>=]*}"-*.json || true
	done | sed 's|.*/||' | sort -u
}

# prefer_system DIR SYSTEM_DIR... links to the system's own copy of each name in DIR, since its programs were built
# for that. A package that was asked for by version keeps its own.
prefer_system() {
	local path name dir own
	own=$(files_of "$1" "${pinned[@]}")
	mkdir -p "system/$1"
	for path in "$1"/*; do
		name=${path##*/}
		[[ $'\n'$own$'\n' != *$'\n'$name$'\n'* && ($1 != lib || ! -d $path) ]] || continue
		for dir in "${@:2}"; do
			[[ ! -e $dir/$name ]] || { ln -s "$dir/$name" "system/$path" && break; }
		done
	done
}

# finish SPEC... fits the packages to the system, and lists them and their programs.
finish() {
	cd "$prefix"
	local name spec path machine pinned=()
	machine=$(uname -m)
	for spec; do [[ $spec != *=* ]] || pinned+=("$spec"); done

	mkdir own-bin
	for name in $(files_of bin "$@"); do
		[[ -e bin/$name ]] || continue
		ln -s "../bin/$name" own-bin/
		echo "program $name $(readlink -f "bin/$name")"
	done
	# Interpreters build extensions with the compilers that built them, by name.
	mkdir -p bin
	for name in cc gcc c++ g++ cpp ar as ld nm ranlib strip objcopy objdump gcc-ar gcc-nm gcc-ranlib; do
		if path=$(command -v "$name") && [[ ! -e bin/$machine-conda-linux-gnu-$name ]]; then
			ln -sf "$path" "bin/$machine-conda-linux-gnu-$name"
		fi
	done
	prefer_system include /usr/include "/usr/include/$machine-linux-gnu"
	prefer_system lib "/usr/lib/$machine-linux-gnu" "/lib/$machine-linux-gnu" /usr/lib64 /usr/lib
	prefer_system lib/pkgconfig {"/usr/lib/$machine-linux-gnu",/usr/lib64,/usr/lib,/usr/share}/pkgconfig

	for path in conda-meta/*.json; do echo "package ${path##*/}"; done
}
