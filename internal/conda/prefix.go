package conda

import (
	"regexp"
	"strings"

	"github.com/agentfix/agentfix/sandbox"
)

// Prefix is an installed request.
type Prefix struct {
	Mount sandbox.Mount
	// Chosen has the choice that met each of the request's needs, or "".
	Chosen []string
	// Versions has every package's version, by name.
	Versions map[string]string
	// Programs has the path, in a sandbox and without links, of each program in OwnBin.
	Programs map[string]string
}

var (
	packageLine = regexp.MustCompile(`(?m)^package (\S+)-([^\s-]+)-[^\s-]+\.json$`)
	programLine = regexp.MustCompile(`(?m)^program (\S+) (\S+)$`)
	specName    = regexp.MustCompile(`^[^ >=]*`)
)

func parsePrefix(mount sandbox.Mount, chosen []string, listing string) Prefix {
	pairs := func(line *regexp.Regexp) map[string]string {
		found := map[string]string{}
		for _, match := range line.FindAllStringSubmatch(listing, -1) {
			found[match[1]] = match[2]
		}
		return found
	}
	return Prefix{Mount: mount, Chosen: chosen, Versions: pairs(packageLine), Programs: pairs(programLine)}
}

// Choice returns the specs for packages, the first of which gets a constraint such as "=3.12".
func Choice(packages, constraint string) string {
	first, rest, _ := strings.Cut(packages, " ")
	return strings.TrimSpace(first + constraint + " " + rest)
}

// Version returns the version of the package that met a need.
func (p Prefix) Version(need int) string { return p.Versions[specName.FindString(p.Chosen[need])] }

// OwnBin holds the programs of the packages that were asked for. It belongs before the system's directories on PATH.
func (p Prefix) OwnBin() string { return p.Mount.Target + "/own-bin" }

// Bin also holds the programs of their dependencies, and belongs last.
func (p Prefix) Bin() string { return p.Mount.Target + "/bin" }

// LibraryEnv lets compilers and programs find the headers and libraries, where the system has none of the same name.
func (p Prefix) LibraryEnv() []string {
	root := p.Mount.Target
	search := func(name, dir string) string {
		return name + "=" + root + "/system" + dir + ":" + root + dir + ":$" + name
	}
	return []string{
		search("C_INCLUDE_PATH", "/include"), search("CPLUS_INCLUDE_PATH", "/include"),
		search("LIBRARY_PATH", "/lib"), search("LD_LIBRARY_PATH", "/lib"), search("CMAKE_PREFIX_PATH", ""),
		search("PKG_CONFIG_PATH", "/lib/pkgconfig") + ":" + root + "/share/pkgconfig",
		// The linker must check these libraries against their own dependencies, not the system's older ones.
		"LD_RUN_PATH=" + root + "/lib",
	}
}
