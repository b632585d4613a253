package workspace

import (
	"path"
	"regexp"
	"slices"
)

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
