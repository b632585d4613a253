package config

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// Inherited is the configuration that an organisation gives its repositories. The zero value is none.
type Inherited struct {
	name, text string
	tooLarge   bool
}

// ReadInherited looks for the configuration file of a repository. read returns a file's content and
// whole size, fs.ErrNotExist for a missing file, and fs.ErrPermission if the repository is closed to it.
func ReadInherited(repository string, read func(path string) (content []byte, size int, err error)) (Inherited, error) {
	for _, name := range configFiles {
		content, size, err := read(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case errors.Is(err, fs.ErrPermission):
			return Inherited{}, nil
		case err != nil:
			return Inherited{}, fmt.Errorf("reading %s in %s: %w", name, repository, err)
		}
		return Inherited{name: repository + "/" + name, text: Text(content), tooLarge: size > maxConfigFile}, nil
	}
	return Inherited{}, nil
}

// LoadPolicy is [LoadPolicy] for a repository whose keys override the inherited ones, one by one.
// Only a draft that the organisation asks for, and its labels, cannot be overridden.
func (in Inherited) LoadPolicy(files fs.FS) (Policy, error) {
	defaults := DefaultPolicy()
	if in.tooLarge {
		return Policy{}, configTooLarge(in.name)
	}
	if err := defaults.decode(in.name, in.text, files); err != nil {
		return Policy{}, err
	}
	p, err := loadPolicy(defaults, files)
	p.PullRequest.Force(defaults.PullRequest.Draft, defaults.PullRequest.Labels)
	return p, err
}

// Force adds what a repository cannot opt out of.
func (pr *PullRequest) Force(draft bool, labels []string) {
	pr.Draft = pr.Draft || draft
	for _, label := range labels {
		if !slices.Contains(pr.Labels, label) {
			pr.Labels = append(slices.Clip(pr.Labels), label)
		}
	}
}
