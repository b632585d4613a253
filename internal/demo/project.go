package demo

import (
	"embed"
	"io/fs"
	"strings"
)

// project is written in bash, which every sandbox has, so that the demo needs no toolchain.
//
//go:embed all:project
var project embed.FS

// What the people in the story write.
const (
	issueTitle = "next-version goes backwards after v1.10.0"
	issueBody  = `We released v1.10.0 last week, and today the release job proposed v1.9.1.

    $ printf 'v1.9.0\nv1.10.0\n' | bash bin/next-version
    v1.9.1

It should print v1.10.1.`

	reviewQuestion = "Would `sort -V` be simpler than comparing by hand?"
	reviewRequest  = "Some of our tags are zero-padded, like v2026.08.1, and bash reads those as octal.\nPlease make sure that they work, and add a test."
)

func projectFiles() (map[string]string, error) {
	files := map[string]string{}
	err := fs.WalkDir(project, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := project.ReadFile(path)
		files[strings.TrimPrefix(path, "project/")] = string(content)
		return err
	})
	return files, err
}
