package workspace

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/internal/outbuf"
)

// maxUnnamed is the number of new source files in ignored places beyond which a tool must have made them.
const maxUnnamed = 30

var (
	// toolsPath matches where tools put source files, and the kinds that compilers emit.
	toolsPath     = regexp.MustCompile(`(?i)(^|/)(_?build|dist|out|obj|target|vendor|deps|third[-_]party|site-packages|gen|[^/]*generated[^/]*|cmake[^/]*|\.[^/]+)/|\.([cm]?js|d\.[cm]?ts)$|_version\.\w+$`)
	generatedMark = regexp.MustCompile(`(?i)generated|do not edit`)
)

// authoredFiles returns the files that were left out although the workspace's user may have meant them.
func (w *Workspace) authoredFiles(ctx context.Context, c *capture, list listing) ([]string, error) {
	places := slices.DeleteFunc(slices.Concat(c.dropped, list.ignored, list.submodules, c.owned), c.filter.isScratch)
	touched, err := w.touchedIn(ctx, places)
	if err != nil {
		return nil, err
	}
	c.filter.noteMarkers(touched)
	var named, unnamed []string
	for _, name := range touched {
		switch {
		case c.filter.isScratch(name), c.keeps(name):
		case w.writes.has(name):
			named = append(named, name)
		case c.looksHandWritten(name, list):
			unnamed = append(unnamed, name)
		}
	}
	if len(unnamed) > maxUnnamed {
		unnamed = nil
	}

	var authored []string
	_, err = w.readFiles(ctx, c.spool, slices.Concat(named, unnamed), func(string) int64 { return largeFileSize }, func(f file) bool {
		isDump := (f.tooLarge || f.stats.NUL) && path.Ext(f.Path) == "" && !c.filter.mayBeFixture(f.Path)
		madeByTool := isProgram(f) || isDump || slices.Contains(unnamed, f.Path) && generatedMark.Match(f.head(1<<10))
		if !madeByTool {
			authored = append(authored, f.Path)
		}
		return false
	})
	slices.Sort(authored)
	return authored, err
}

// touchedIn lists the files at or below the paths that have changed since the workspace was handed over.
func (w *Workspace) touchedIn(ctx context.Context, places []string) ([]string, error) {
	if len(places) == 0 {
		return nil, nil
	}
	for i, name := range places {
		places[i] = strings.TrimSuffix(name, "/")
	}
	out := outbuf.Capped{Max: maxListingSize}
	if _, err := w.callScript(ctx, "list_touched", pathList("./", lang.Distinct(places)), &out); err != nil {
		return nil, err
	}
	touched := lo.FilterMap(strings.Split(out.String(), "\x00"), func(row string, _ int) (string, bool) { return strings.CutPrefix(row, "./") })
	return lang.Distinct(touched), nil
}

// keeps reports a file that is in the change, or that has been refused, though others beside it were left out.
func (c *capture) keeps(name string) bool {
	return slices.Contains(c.refused.paths, name) || slices.ContainsFunc(c.files, func(f file) bool { return f.Path == name })
}

// looksHandWritten judges a file that no command named: source code, which only a .gitignore or a submodule keeps out.
func (c *capture) looksHandWritten(name string, list listing) bool {
	if !isCode(name) || toolsPath.MatchString(name) {
		return false
	}
	holds := func(place string) bool {
		return name == place || strings.HasPrefix(name, strings.TrimSuffix(place, "/")+"/")
	}
	return slices.ContainsFunc(list.submodules, holds) || slices.ContainsFunc(list.ignored, holds) && !c.residue.excludes(name) && !c.afterTests.excludes(name)
}

// isScratch reports a path that nobody misses, whoever wrote it.
func (j *junkFilter) isScratch(name string) bool {
	for _, dir := range parents(name + "x") {
		base := path.Base(dir)
		isInstall := !fixtureDir.MatchString(dir) && (j.marked[dir] || languages.Is(base, lang.InstallDir))
		if isInstall || languages.Is(base, lang.CacheDir) || throwawayDir.MatchString(dir) || j.built[dir] && !handWritten.MatchString(name) && !strings.HasSuffix(name, "/") {
			return true
		}
	}
	if strings.HasSuffix(name, "/") {
		return false
	}
	base := path.Base(name)
	return j.isJunkFile(name) || !j.mayBeFixture(name) && (scratchFile.MatchString(base) || scratchScript.MatchString(base) || ecosystem.IsLockfile(name))
}
