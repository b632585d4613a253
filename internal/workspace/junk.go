package workspace

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

var (
	// buildHelper matches what people keep at the top of a build directory, where tools put no such file.
	buildHelper = regexp.MustCompile(`\.(py|sh|md)$|/Dockerfile$`)
	// workDir matches what may be output at the top of any repository, or may be a package.
	workDir      = regexp.MustCompile(`^(target|build|dist|coverage|out|bin)/`)
	throwawayDir = regexp.MustCompile(`^\.?(tmp|temp|scratch)$`)
	fixtureDir   = regexp.MustCompile(`(?i)(^|/)(test[-_]?(data|files|cases)|_*fixtures?_*|golden|corpus|samples?|examples?|data|resources)/`)

	// toolFile matches what editors and the tools of any language drop wherever they run.
	toolFile     = regexp.MustCompile(`^(\.DS_Store|Thumbs\.db|nohup\.out|core\.\d+|\..*\.sw[a-p]|cover(age)?\.(out|xml|json|txt|html|lcov)|lcov\.info|junit\.xml)$`)
	backupSuffix = regexp.MustCompile(`(\.orig|\.rej|\.bak|~)$`)
	outputFile   = regexp.MustCompile(`\.(log|out|tmp|temp|pid|prof|pprof|o|a|so|dylib|dll|exe|class)$`)
	// These two match only at the top of the repository.
	scratchFile   = regexp.MustCompile(`^(\.env|\.env\.(\w+\.)?local|[^/]*\.(patch|diff)|(scratch|tmp)[^/]*\.txt|(temp|debug|out|output|repro|test[-_](output|results?))\d*\.txt)$`)
	scratchScript = regexp.MustCompile(`^((scratch|tmp|repro|reproduce|reproduction)([-_\d][^/.]*)?)\.(py|sh|[cm]?js|ts|rb)$`)

	// programMagic starts ELF and Mach-O programs, Java classes and static libraries.
	programMagic = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xca\xfe\xba\xbe", "!<arch>\n"}
)

func isCode(name string) bool { return languages.Is(name, lang.Code, lang.Declarations) }

// junkFilter tells which new files nobody meant to commit. In doubt, a file is
// not junk: a reviewer can see one too many, but not one that is missing.
type junkFilter struct {
	start fs.FS
	plan  ecosystem.Plan
	// marked has the directories that say that they are a cache or a virtual environment.
	marked map[string]bool
	// moved has the names of deleted files. A new file with such a name is likely the same one.
	moved map[string]bool
	// built has the directories that make has compiled into.
	built map[string]bool
}

func newJunkFilter(start fs.FS, plan ecosystem.Plan, list listing) *junkFilter {
	j := &junkFilter{start: start, plan: plan, marked: map[string]bool{}, moved: map[string]bool{}, built: map[string]bool{}}
	j.noteMarkers(list.added)
	for _, name := range slices.Concat(list.added, list.ignored) {
		if objectFile.MatchString(name) {
			j.noteCompiled(name)
		}
	}
	for _, name := range list.deleted {
		j.moved[path.Base(name)] = true
	}
	return j
}

func (j *junkFilter) noteMarkers(names []string) {
	for _, name := range names {
		if languages.Is(name, lang.CacheMarker) {
			j.marked[path.Dir(name)] = true
		}
	}
}

// junkPath returns the path if it is junk, or the junk directory that holds it, or nothing.
func (j *junkFilter) junkPath(name string) string {
	for _, dir := range parents(name + "x") {
		if j.isJunkDir(dir, name) && !j.tracked(dir) {
			return dir + "/"
		}
	}
	if !strings.HasSuffix(name, "/") && !j.moved[path.Base(name)] && j.isJunkFile(name) {
		return name
	}
	return ""
}

func (j *junkFilter) isJunkDir(dir, file string) bool {
	base := path.Base(dir)
	switch {
	case languages.Is(base, lang.CacheDir):
		return true
	case fixtureDir.MatchString(dir):
		return false
	case j.marked[dir], languages.Is(base, lang.InstallDir):
		return true
	case languages.Is(file, lang.NeverOutput):
		return false
	case base == "build" && path.Dir(file) == dir && buildHelper.MatchString(file):
		return false
	}
	beside := func(manifest string) bool { return j.tracked(path.Join(path.Dir(dir), manifest)) }
	manifests := languages.Words(func(l *lang.Language) string { return l.Outputs[base] })
	return throwawayDir.MatchString(dir) || slices.ContainsFunc(manifests, beside)
}

func (j *junkFilter) isJunkFile(name string) bool {
	base := path.Base(name)
	switch {
	case fixtureDir.MatchString(name) && j.inTestDir(name):
		return base == ".DS_Store"
	case toolFile.MatchString(base), languages.Is(base, lang.ToolOutput, lang.InstallDir), scratchFile.MatchString(name):
		return true
	case backupSuffix.MatchString(base):
		ofCode := isCode(backupSuffix.ReplaceAllString(base, ""))
		return (ofCode || !j.inTestDir(name)) && !j.hasPeer(name)
	default:
		return outputFile.MatchString(base) && !j.mayBeFixture(name) && !j.hasPeer(name)
	}
}

// hasJunkContent judges a new file whose name raised no doubt. inToolsDir says that setup or the tests made its directory.
func (j *junkFilter) hasJunkContent(f file, inToolsDir bool) bool {
	switch {
	case j.moved[path.Base(f.Path)]:
		return false
	case f.tooLarge || f.size > largeFileSize:
		return !j.mayBeLarge(f.Path)
	case isProgram(f):
		return !fixtureDir.MatchString(f.Path)
	case isCode(f.Path), j.inTestDir(f.Path):
		return false
	}
	return inToolsDir || workDir.MatchString(f.Path) && f.stats.NUL && !j.hasPeer(f.Path)
}

func isProgram(f file) bool {
	head := f.head(8)
	return slices.ContainsFunc(programMagic, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
}

// isScratchScript reports a script that is named like an experiment, and that no other changed file mentions.
func (j *junkFilter) isScratchScript(f file, change []file) bool {
	match := scratchScript.FindStringSubmatch(f.Path)
	if match == nil || j.plan.IsTest(f.Path) {
		return false
	}
	use := regexp.MustCompile(`(import |from |\./)` + regexp.QuoteMeta(match[1]) + `\b|` + regexp.QuoteMeta(f.Path))
	return !slices.ContainsFunc(change, func(other file) bool {
		return other.Path != f.Path && other.size <= largeFileSize && use.Match(other.head(largeFileSize))
	})
}

// isStrayLockfile reports the first lockfile of a project, in a change to its
// code that touches no build file. A package manager wrote it along the way.
func (j *junkFilter) isStrayLockfile(f file, change []file) bool {
	if !ecosystem.IsLockfile(f.Path) || languages.Is(f.Path, lang.RequiredLockfile) || j.mayBeFixture(f.Path) {
		return false
	}
	return slices.ContainsFunc(change, func(other file) bool { return isCode(other.Path) }) &&
		!slices.ContainsFunc(change, func(other file) bool { return other.Path != f.Path && ecosystem.IsBuildFile(other.Path) })
}

func (j *junkFilter) mayBeLarge(name string) bool {
	return isCode(name) || j.mayBeFixture(name) || j.moved[path.Base(name)]
}

func (j *junkFilter) mayBeFixture(name string) bool {
	return j.inTestDir(name) || fixtureDir.MatchString(name)
}

// inTestDir goes by the directory alone, since a name such as test_output.log says nothing.
func (j *junkFilter) inTestDir(name string) bool {
	neighbour := path.Join(path.Dir(name), "file")
	return j.plan.IsTest(neighbour) || ecosystem.Plan{}.IsTest(neighbour)
}

// hasPeer reports whether the repository tracks a file with the same extension in the same directory.
func (j *junkFilter) hasPeer(name string) bool {
	entries, _ := fs.ReadDir(j.start, path.Dir(name)) // A new directory has no peers.
	extension := path.Ext(name)
	return extension != "" && slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return path.Ext(entry.Name()) == extension })
}

func (j *junkFilter) tracked(name string) bool {
	_, err := fs.Lstat(j.start, name)
	return err == nil
}

var (
	makeOutputDir = regexp.MustCompile(`^(_?build|obj|out)$`)
	objectFile    = regexp.MustCompile(`\.(o|a|so|dylib|class)$`)
	// handWritten matches what people keep in such a directory, and no compiler writes.
	handWritten = regexp.MustCompile(`\.(go|sh|py|mk|md)$|/(Makefile|Dockerfile)$`)
)

// noteCompiled marks the new directory beside a Makefile that a compiled file lies in. Make has
// no directory of its own, so it takes such a file to show that the others there were built too.
func (j *junkFilter) noteCompiled(name string) {
	for _, dir := range parents(name) {
		beside := func(makefile string) bool { return j.tracked(path.Join(path.Dir(dir), makefile)) }
		if makeOutputDir.MatchString(path.Base(dir)) && !fixtureDir.MatchString(dir) && !j.tracked(dir) &&
			slices.ContainsFunc([]string{"Makefile", "makefile", "GNUmakefile"}, beside) {
			j.built[dir] = true
			return
		}
	}
}

// builtDir returns the marked directory that holds a path, with a final slash, or nothing.
func (j *junkFilter) builtDir(name string) string {
	for _, dir := range parents(name) {
		if j.built[dir] {
			return dir + "/"
		}
	}
	return ""
}

// dropBuilt drops what lies beside compiled files, such as lists of dependencies and generated headers.
func (c *capture) dropBuilt() {
	c.drop(func(f file) bool {
		return c.filter.builtDir(f.Path) != "" && !handWritten.MatchString(f.Path) && !c.filter.moved[path.Base(f.Path)]
	})
	for i, name := range c.dropped {
		if dir := c.filter.builtDir(name); dir != "" {
			c.dropped[i] = dir
		}
	}
}
