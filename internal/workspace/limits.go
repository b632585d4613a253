package workspace

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
)

// Limits on one change. Those on a file and on the repository are package git's.
const (
	maxChangedFiles = 20_000
	maxChangeSize   = 256 << 20
	// maxListingSize bounds the names of all changed and new files, junk included.
	maxListingSize = 128 << 20
	// largeFileSize is the size above which a new file has to be code or a fixture.
	largeFileSize = 5 << 20
)

// refusalCause is why a part of a change cannot be taken. In its reason, %s stands for the paths.
type refusalCause struct{ reason, remedy string }

const removeRemedy = "Delete what is not meant to be committed, or add it to `.gitignore`."

var (
	tooManyFiles   = refusalCause{fmt.Sprintf("The change touches more than %d files, which is the limit, so it lacks %%s.", maxChangedFiles), removeRemedy}
	changeTooLarge = refusalCause{fmt.Sprintf("The changed files hold more than %d MiB, which is the limit, so the change lacks %%s.", maxChangeSize>>20), removeRemedy}
	fileTooLarge   = refusalCause{
		fmt.Sprintf("%%s is larger than %d MiB, which is the limit for a file.", git.MaxFileSize>>20), "Make it smaller, or have the test generate it.",
	}
	unreadableFile   = refusalCause{"%s cannot be read.", "Make it readable again."}
	unreadableDir    = refusalCause{"A directory of the repository cannot be read, so the change lacks any edit to %s.", "Make it readable again."}
	nestedRepository = refusalCause{"%s is a git repository of its own, which cannot be committed.", "Delete its `.git`, or have the test create the repository."}
	lostSubmodule    = refusalCause{"The change would remove the submodule %s.", "Put its directory back. Submodules have to stay as they are."}
	lfsContent       = refusalCause{
		"The change writes to %s, which the repository stores in Git LFS. agentfix cannot upload to LFS.",
		"Restore each such file with `git checkout`, or delete it if it is new. A person has to make that part of the change.",
	}
)

// refusals gathers the parts of a change that cannot be taken.
type refusals struct {
	// causes has the cause for each of the paths.
	causes []refusalCause
	paths  []string
}

func (r *refusals) add(why refusalCause, paths ...string) {
	for _, name := range paths {
		r.causes, r.paths = append(r.causes, why), append(r.paths, name)
	}
}

// problem returns nil if nothing was refused.
func (r *refusals) problem() *task.Problem {
	if len(r.causes) == 0 {
		return nil
	}
	var reasons, remedies []string
	for _, why := range lo.Uniq(r.causes) {
		paths := lo.Filter(r.paths, func(_ string, i int) bool { return r.causes[i] == why })
		reasons = append(reasons, fmt.Sprintf(why.reason, codeList(paths)))
		remedies = append(remedies, why.remedy)
	}
	return &task.Problem{Reason: strings.Join(reasons, " "), Remedy: strings.Join(lo.Uniq(remedies), " ")}
}

// limitCount refuses the largest groups of like files until the rest are few enough, and returns the rest.
func (c *capture) limitCount(paths []string) []string {
	if len(paths) <= maxChangedFiles {
		return paths
	}
	groups := lo.GroupBy(paths, func(name string) string {
		if dir, isNew := lo.Find(parents(name), func(dir string) bool { return !c.filter.tracked(dir) }); isNew {
			return dir + "/"
		}
		if !c.isNew(name) {
			return name // Edits are the last to go.
		}
		return path.Join(path.Dir(name), "*"+path.Ext(name))
	})
	var rest []string
	smallestFirst := func(a, b string) int { return cmp.Or(len(groups[a])-len(groups[b]), strings.Compare(a, b)) }
	for _, group := range slices.SortedFunc(maps.Keys(groups), smallestFirst) {
		if len(rest)+len(groups[group]) > maxChangedFiles {
			c.refused.add(tooManyFiles, group)
		} else {
			rest = append(rest, groups[group]...)
		}
	}
	return rest
}

// limitSize refuses the largest files until the rest are small enough.
func (c *capture) limitSize() {
	for c.size > maxChangeSize {
		largest := slices.MaxFunc(c.files, func(a, b file) int { return cmp.Compare(a.size, b.size) })
		c.refuse(changeTooLarge, largest.Path)
		c.size -= largest.size
	}
}

// refuse takes files out of the change.
func (c *capture) refuse(why refusalCause, paths ...string) {
	c.refused.add(why, paths...)
	c.files = slices.DeleteFunc(c.files, func(f file) bool { return slices.Contains(paths, f.Path) })
}
