package toolchain

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/conda"
)

// Server asks for the programs of a service.
type Server struct {
	// Version is a wish, for the first kind. Another version or kind is used with a note.
	Version string
	Kinds   []ServerKind
}

// ServerKind is one product that can be a service.
type ServerKind struct {
	Name, Title string
	// Paths lists globs for the server's program on a system.
	Paths string
	// Banner matches what this product prints for --version, and its group is the version.
	Banner *regexp.Regexp
	// Conda lists conda-forge's packages, if it has any, and Program is the server among their programs.
	Conda, Program string
}

func (r resolver) resolveServer(ctx context.Context, server Server) (program string, o outcome) {
	asked := wish{version: server.Version}.of(server.Kinds[0].Title)
	var first *shortage
	for i, kind := range server.Kinds {
		wishes := []wish{{}}
		if major, _, _ := strings.Cut(server.Version, "."); i == 0 {
			wishes = appendNew([]wish{{version: server.Version}}, wish{version: major}, wish{})
		}
		for _, w := range wishes {
			program, found, err := r.obtainServer(ctx, kind, w)
			if err == nil {
				if first != nil {
					o.notes = []string{insteadNote(asked, first, kind.Title+" "+found.Version)}
				}
				o.installations = []installation{found}
				return program, o
			}
			short, ok := errors.AsType[*shortage](err)
			if !ok {
				return "", outcome{err: err}
			}
			first = cmp.Or(first, short)
		}
	}
	return "", outcome{err: r.problem(asked, first, "Install its server on the machine that runs agentfix, under /usr. It need not be running.")}
}

func (r resolver) obtainServer(ctx context.Context, kind ServerKind, w wish) (program string, found installation, err error) {
	systemErr, said := r.errAbsent(), r.system.inventory().said
	for _, file := range slices.Sorted(maps.Keys(said)) {
		isListed := slices.ContainsFunc(strings.Fields(kind.Paths), func(glob string) bool {
			matches, _ := path.Match(glob, file) // The globs are well formed.
			return matches
		})
		banner := kind.Banner.FindStringSubmatch(said[file])
		switch {
		case !isListed || banner == nil:
		case !w.accepts(banner[1]):
			systemErr = otherVersion{r.systemName(), banner[1]}
		case compareVersions(banner[1], found.Version) > 0:
			program = file
			found = installation{Supplied: Supplied{Name: kind.Name, Version: banner[1], Origin: r.system.origin()}, bin: path.Dir(file), stamp: said[file]}
		}
	}
	if program != "" {
		return program, found, nil
	}
	if kind.Conda == "" {
		return "", found, &shortage{system: systemErr, conda: conda.ErrNotOffered}
	}
	prefix, err := r.install(ctx, conda.Request{{conda.Choice(kind.Conda, w.constraint())}})
	if err != nil {
		return "", found, asShortage(systemErr, err)
	}
	return prefix.Bin() + "/" + kind.Program, condaInstallation(kind.Name, prefix, 0), nil
}
