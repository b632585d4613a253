package toolchain

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/conda"
	"github.com/agentfix/agentfix/internal/markup"
)

// irregularNames gives conda-forge's packages for the Debian ones that follow no rule.
var irregularNames = map[string]string{
	"build-essential": "c-compiler cxx-compiler make", "gcc": "c-compiler", "g++": "cxx-compiler",
	"ninja-build": "ninja", "protobuf-compiler": "libprotobuf", "sqlite3": "sqlite", "postgresql-client": "postgresql",
	"redis": "redis-server", "redis-tools": "redis-server", "default-mysql-client": "mysql-client", "tesseract-ocr": "tesseract",
	"libssl-dev": "openssl", "zlib1g-dev": "zlib", "libbz2-dev": "bzip2", "libjpeg-dev": "libjpeg-turbo", "uuid-dev": "libuuid",
	"libcurl4-openssl-dev": "libcurl", "libcurl4-gnutls-dev": "libcurl", "libfreetype-dev": "freetype", "libfreetype6-dev": "freetype",
	"libexpat1-dev": "expat", "libglib2.0-dev": "glib", "libboost-all-dev": "libboost-devel", "liblz4-dev": "lz4-c",
	"libmysqlclient-dev": "mysql-devel", "default-libmysqlclient-dev": "mysql-devel", "libmariadb-dev": "mariadb-connector-c",
	"libldap2-dev": "openldap", "libsasl2-dev": "cyrus-sasl",
}

var (
	packageRole = regexp.MustCompile(`-(dev|bin|utils|tools)$`)
	abiNumber   = regexp.MustCompile(`[-.\d]+(t64)?$`)
)

// condaNames returns what conda-forge may call a package, likeliest first.
func condaNames(name string) []string {
	if irregular, ok := irregularNames[name]; ok {
		return []string{irregular}
	}
	stem := packageRole.ReplaceAllString(name, "")
	isDev := strings.HasSuffix(name, "-dev")
	if !isDev && !strings.HasPrefix(name, "lib") {
		return appendNew([]string{name}, stem)
	}
	bare := abiNumber.ReplaceAllString(stem, "")
	first := name
	if isDev {
		first = stem + "-devel"
	}
	return appendNew([]string{first}, stem, "xorg-"+stem, bare, strings.TrimPrefix(stem, "lib"), strings.TrimPrefix(bare, "lib"))
}

// packageVersion looks for a package under its own name, and a library under those of its pkg-config file too.
func (i inventory) packageVersion(name string) (version string, ok bool) {
	if version, ok = i.packages[name]; ok {
		return version, true
	}
	if name == "build-essential" {
		return "", i.has("gcc") && i.has("g++") && i.has("make")
	}
	stem := strings.TrimSuffix(name, "-dev")
	return "", i.libraries[stem] || i.libraries[strings.TrimPrefix(stem, "lib")] && strings.HasPrefix(stem, "lib")
}

// resolvePackages installs all that the system lacks in one prefix, so that the libraries fit each other.
func (r resolver) resolvePackages(ctx context.Context, needs []*need) (o outcome) {
	// The same packages in any order are one request, in which an optional one cannot crowd out the others.
	slices.SortFunc(needs, func(a, b *need) int {
		if a.required == b.required {
			return strings.Compare(a.name, b.name)
		} else if a.required {
			return -1
		}
		return 1
	})
	var request conda.Request
	for _, n := range needs {
		if choices := r.packageChoices(n); len(choices) > 0 {
			request = append(request, choices)
		}
	}
	var prefix conda.Prefix
	condaErr := error(conda.ErrNotOffered)
	if len(request) > 0 {
		var err error
		if prefix, err = r.install(ctx, request); err != nil {
			condaErr, prefix.Chosen = err, make([]string, len(request))
		}
	}

	next := 0
	for _, n := range needs {
		var found *installation
		version, present := r.system.inventory().packageVersion(n.name)
		systemErr := r.errAbsent()
		if present {
			systemErr = otherVersion{r.systemName(), version}
			if slices.ContainsFunc(n.wishes(), func(w wish) bool { return w.accepts(version) }) {
				found = &installation{Supplied: Supplied{Name: n.name, Version: version, Origin: r.system.origin()}, stamp: n.name + " " + version}
			}
		}
		if len(r.packageChoices(n)) > 0 {
			if prefix.Chosen[next] != "" {
				found = new(condaInstallation(n.name, prefix, next))
				found.env = prefix.LibraryEnv()
			}
			next++
		}
		r.addPackage(&o, n, found, systemErr, condaErr)
	}
	return o
}

// packageChoices returns what to ask conda-forge for: each version that is better than the system's.
func (r resolver) packageChoices(n *need) (choices conda.Choices) {
	version, present := r.system.inventory().packageVersion(n.name)
	for _, w := range n.wishes() {
		if present && w.accepts(version) {
			break
		}
		constraint := w.constraint()
		if w.orLater {
			constraint = ">" + constraint
		}
		for _, name := range condaNames(n.name) {
			choices = append(choices, conda.Choice(name, constraint))
		}
	}
	return choices
}

// addPackage adds what was found for a need, or the note or the problem that it calls for.
func (r resolver) addPackage(o *outcome, n *need, found *installation, systemErr, condaErr error) {
	title, err := markup.Code(n.name), asShortage(systemErr, condaErr)
	short, isShort := errors.AsType[*shortage](err)
	switch asked := n.wishes()[0].of(title); {
	case o.err != nil:
	case !isShort:
		o.err = err
	case found != nil:
		o.installations = append(o.installations, *found)
		if unmet, ok := n.unmet(found.Version); ok {
			o.notes = append(o.notes, insteadNote(unmet.of(title), short, wish{version: found.Version}.of(title)))
		}
	case n.required:
		o.err = r.problem(asked, short, "Install it on the machine that runs agentfix, under /usr.")
	default:
		o.notes = append(o.notes, withoutNote(asked, short))
	}
}
