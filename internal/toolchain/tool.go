package toolchain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/conda"
	"github.com/agentfix/agentfix/internal/lang"
)

// shortage says why neither the system nor conda-forge met a wish.
type shortage struct {
	system error
	conda  *conda.Failure
}

func (s *shortage) Error() string { return fmt.Sprintf("%v, and %v", s.system, s.conda) }

// asShortage passes on an error that is not conda-forge's answer.
func asShortage(system, err error) error {
	if failure, ok := errors.AsType[*conda.Failure](err); ok {
		return &shortage{system: system, conda: failure}
	}
	return err
}

// problem reports a shortage of what. install says how to put it on the host.
func (r resolver) problem(what string, s *shortage, install string) *task.Problem {
	remedy := install + " Or use the Docker sandbox with an image that has it."
	if r.system.origin() == Image {
		remedy = "Set `image` in `.ai/config.yaml` to one that has it."
	}
	switch {
	case s.conda == conda.ErrNoMicromamba:
		remedy = conda.HowToGet + " Otherwise: " + remedy
	case s.conda.Lasting:
		remedy = "Check its name and version, which `.ai/config.yaml` can set. " + remedy
	case s.conda.Log != "":
		remedy = "Fix what the log shows, and try again in a few minutes. Otherwise: " + remedy
	}
	return &task.Problem{Reason: fmt.Sprintf("%s is needed to test this repository, but %v.", what, s), Remedy: remedy, Log: s.conda.Log}
}

func insteadNote(asked string, cause error, used string) string {
	return fmt.Sprintf("The repository asks for %s, but %v. The sandbox has %s instead.", asked, cause, used)
}

func withoutNote(asked string, cause error) string {
	return fmt.Sprintf("The repository asks for %s, but %v. The sandbox goes without it.", asked, cause)
}

var errConflict = errors.New("another part of it asks for another version")

func (r resolver) resolveTool(ctx context.Context, tool lang.Tool, n *need) outcome {
	if n == nil {
		return outcome{installations: []installation{r.system.extra(tool)}}
	}
	wishes, shortages := n.wishes(), map[wish]error{}
	var last *shortage
	for _, w := range wishes {
		found, err := r.obtain(ctx, tool, w)
		if err == nil {
			o := outcome{installations: []installation{found}}
			if unmet, ok := n.unmet(found.Version); ok {
				o.notes = []string{insteadNote(unmet.of(tool.Title), cmp.Or(shortages[unmet], errConflict), wish{version: found.Version}.of(tool.Title))}
			}
			return o
		}
		if !errors.As(err, &last) {
			return outcome{err: err}
		}
		shortages[w] = last
	}
	errors.As(shortages[wishes[0]], &last)
	if !n.required {
		return outcome{notes: []string{withoutNote(wishes[0].of(tool.Title), last)}}
	}
	return outcome{err: r.problem(wishes[0].of(tool.Title), last, fmt.Sprintf(
		"Install it on the machine that runs agentfix, under /usr or in a directory of its own, and put `%s` on the PATH that agentfix starts with.", tool.Programs[0]))}
}

// obtain meets a wish from the system, or else from conda-forge.
func (r resolver) obtain(ctx context.Context, tool lang.Tool, w wish) (installation, error) {
	found, systemErr := r.system.find(tool, w)
	if systemErr == nil {
		return found, nil
	}
	packages, first := cmp.Or(tool.Conda, tool.Name), w
	// Where the system's is too old, the smallest step is the safest. With none, the oldest that will do may be ancient.
	if !errors.As(systemErr, new(otherVersion)) {
		first.version = w.orUsual(tool)
	}
	choices := conda.Choices{conda.Choice(packages, first.constraint())}
	if w.orLater && w.isNumber() {
		choices = append(choices, conda.Choice(packages, ">"+w.constraint()))
	} else if first != w {
		choices = append(choices, packages)
	}
	prefix, err := r.install(ctx, conda.Request{choices})
	if err != nil {
		return installation{}, asShortage(systemErr, err)
	}
	found = condaInstallation(tool.Name, prefix, 0)
	if tool.RootVariable != "" {
		found.env = append(found.env, tool.RootVariable+"="+path.Dir(path.Dir(prefix.Programs[tool.Programs[0]])))
	}
	if len(tool.CompilerEnv) > 0 && r.system.inventory().has("gcc") {
		found.env = append(found.env, tool.CompilerEnv...)
	}
	if r.system.origin() == Image { // The image's variables apply to this installation too.
		found.env = append(found.env, r.system.extra(tool).env...)
	}
	return found, nil
}

// otherVersion is the error of a system that has a tool, but not in the version that was asked for.
type otherVersion struct{ system, version string }

func (e otherVersion) Error() string {
	return fmt.Sprintf("%s has %s", e.system, cmp.Or(e.version, "an unknown version"))
}

const theHost = "the machine that runs agentfix"

// systemName names the system in a sentence.
func (r resolver) systemName() string {
	if r.image == "" {
		return theHost
	}
	return theImage(r.image)
}

func (r resolver) errAbsent() error { return fmt.Errorf("%s does not have it", r.systemName()) }
