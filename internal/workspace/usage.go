package workspace

import (
	"context"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/internal/outbuf"
)

var (
	// packageDescription is read by installers only to describe the package.
	packageDescription = regexp.MustCompile(`(?i)(^|/)(readme|licen[cs]e|copying|notice|authors|change(s|log)|history|news)([-_][\w-]+)?(\.(md|rst|txt))?$`)
	// recipeFile matches scripts that may act on a file's time or existence, which is not seen as a read.
	recipeFile = regexp.MustCompile(`(^|/)((GNUm|M|m)akefile|Rakefile)$|\.(mk|sh|bash)$`)
	// namePattern matches a file name, or a pattern for one that has more than wildcards.
	namePattern = regexp.MustCompile(`[\w*%+-]*\.[\w*%.+-]*\w`)
)

// setupUsage is what setup was seen to do with the tracked files. The zero value means that it may depend on any of them.
type setupUsage struct {
	Seen bool
	// Read has the files that were read, linked or written, and Written the last of those.
	Read, Written map[string]bool
	// Listed says of every directory whether it was listed.
	Listed map[string]bool
	// SourceDirs has the directories above the files that were read and are neither manifests nor prose.
	SourceDirs map[string]bool
	// Named has the patterns for base names that setup's scripts mention.
	Named []string
	// InstalledOnly means that a package manager ran, and that the checkout gained nothing but its usual files.
	InstalledOnly bool
}

// SetupBuilds reports whether setup may make something of the sources, which an edit then leaves out of date.
func (e *Env) SetupBuilds() bool {
	u := e.built.SetUp.Usage
	return e.Plan.Setup != "" && !e.Plan.InstallsOnly && (!u.Seen || len(u.SourceDirs) > 0 && !u.InstalledOnly)
}

// dependsOn reports whether setup might have had another result after a change.
func (u setupUsage) dependsOn(change git.Change, isTest bool) bool {
	readSources := len(u.SourceDirs) > 0
	builds := readSources && !u.InstalledOnly
	switch {
	case !u.Seen, builds && (!isTest || change.Status != 'M'):
		return true
	case u.Read[change.Path]:
		return readSources || !u.InstalledOnly || !packageDescription.MatchString(change.Path)
	case u.names(change.Path):
		return true
	case change.Status == 'M':
		return false
	}
	dir := path.Dir(change.Path)
	for _, known := u.Listed[dir]; !known && dir != "."; _, known = u.Listed[dir] {
		dir = path.Dir(dir)
	}
	// Installers list directories in search of packages, whether or not they copy them.
	return u.Listed[dir] && (!u.InstalledOnly || u.SourceDirs[dir])
}

func (u setupUsage) names(file string) bool {
	return slices.ContainsFunc(u.Named, func(pattern string) bool {
		matches, _ := path.Match(pattern, path.Base(file)) // namePattern lets no bracket in.
		return matches
	})
}

// accessWatcher learns from access times what setup does in a sandbox. An overlay
// does not record them, so the sandbox needs a copy of the files.
type accessWatcher struct {
	w     *Workspace
	files git.FS
	plan  ecosystem.Plan
	// paths are the tracked files, and dirs the directories that hold them.
	paths []string
	dirs  map[string]bool
}

// watch runs setup, and returns what it was seen to do. The sandbox's residue is current afterwards.
func (w *Workspace) watch(ctx context.Context, plan ecosystem.Plan, setUp func() error) (setupUsage, error) {
	files, err := w.source.Repo.Files(ctx, w.state.Commit)
	if err != nil {
		return setupUsage{}, err
	}
	defer files.Close()
	o := accessWatcher{w: w, files: files, plan: plan, dirs: map[string]bool{".": false}}
	if o.paths, err = files.Paths(); err != nil {
		return setupUsage{}, err
	}
	for _, name := range o.paths {
		for _, dir := range parents(name) {
			o.dirs[dir] = false
		}
	}
	// Where the tools or the file system do not allow watching, nothing is seen, which is safe.
	_, watchErr := w.callScript(ctx, "begin_watch", o.watched(), io.Discard)
	if err := setUp(); err != nil {
		return setupUsage{}, err
	}
	report := outbuf.Capped{Max: maxListingSize}
	if watchErr == nil {
		_, watchErr = w.callScript(ctx, "end_watch "+installDirs(), o.watched(), &report)
	}
	if err := w.recordResidue(ctx); err != nil || watchErr != nil || report.Overflowed {
		return setupUsage{}, err
	}
	return o.parseReport(report.String()), nil
}

func installDirs() string {
	return strings.Join(languages.Words(func(l *lang.Language) string { return l.Home.Prefix + " " + l.Home.Downloads }), " ")
}

func (o accessWatcher) watched() io.Reader {
	return pathList("", slices.AppendSeq(slices.Clip(o.paths), maps.Keys(o.dirs)))
}

// parseReport reads the report of end_watch.
func (o accessWatcher) parseReport(report string) setupUsage {
	u := setupUsage{Seen: true, Read: map[string]bool{}, Written: map[string]bool{}, Listed: o.dirs, SourceDirs: map[string]bool{}}
	for row := range strings.SplitSeq(report, "\x00") {
		kind, name, _ := strings.Cut(row, " ./")
		switch _, isDir := o.dirs[name]; {
		case kind == "installed":
			u.InstalledOnly = true
		case kind == "read" && isDir:
			u.Listed[name] = true
		case kind == "read":
			u.Read[name] = true
		case kind == "written":
			u.Written[name] = true
		}
	}
	for name := range u.Read {
		if recipeFile.MatchString(name) {
			text, _ := o.files.ReadFile(name) // One that is too large to read is no script.
			u.Named = append(u.Named, namePattern.FindAllString(strings.ReplaceAll(string(text), "%", "*"), -1)...)
		} else if o.isSource(name) {
			for _, dir := range append(parents(name), ".") {
				u.SourceDirs[dir] = true
			}
		}
	}
	u.Named = lang.Distinct(u.Named)
	for _, made := range slices.AppendSeq(slices.Collect(maps.Keys(o.w.state.Residue.Left)), maps.Keys(u.Written)) {
		u.InstalledOnly = u.InstalledOnly && (languages.Is(made, lang.InstallerOutput, lang.Lockfile))
	}
	return u
}

func (o accessWatcher) isSource(name string) bool {
	_, isManifest := slices.BinarySearch(o.plan.Manifests, name)
	return !isManifest && !packageDescription.MatchString(name) && !languages.Is(name, lang.InstallerInput)
}
