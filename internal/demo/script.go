package demo

import (
	"embed"
	"io/fs"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/scripted"
)

const (
	source   = "lib/version.sh"
	tests    = "test/version_test.sh"
	runTests = "bash test/run.sh"
)

// firstTurn hands in its fix without a test at first, to show the proof sending work back.
func firstTurn() scripted.Script {
	finish := scripted.Finish(scripted.Finished{
		Title:   "Compare release tags by number",
		Summary: "`newer` compared tags as text, so v1.9.0 came after v1.10.0. It now compares each part as a number.",
	})
	return scripted.Script{
		Coder: []scripted.Step{
			scripted.Bash(`printf 'v1.9.0\nv1.10.0\n' | bash bin/next-version`),
			scripted.Bash("cat " + source),
			scripted.Edit(source, "  [[ $1 > $2 ]]\n", `  local a b i order
  IFS=. read -ra a <<<"${1#v}"
  IFS=. read -ra b <<<"${2#v}"
  for i in 0 1 2; do
    order=$((a[i] - b[i]))
    ((order == 0)) || break
  done
  ((order > 0))
`),
			finish,
			addTest("test_latest_compares_numbers", `expect v1.10.0 "$(latest_of v1.9.0 v1.10.0 v1.2.11)"`),
			scripted.Bash(runTests),
			finish,
		},
		Grader: grading,
	}
}

// reviewTurn answers the two comments of the review, given their ids.
func reviewTurn(question, request int64) scripted.Script {
	return scripted.Script{
		Coder: []scripted.Step{
			addTest("test_latest_with_leading_zeros", `expect v2026.09.0 "$(latest_of v2026.07.3 v2026.09.0 v2026.08.1)"`),
			scripted.Bash(runTests),
			scripted.Edit(source, "a[i] - b[i]", "10#${a[i]} - 10#${b[i]}"),
			scripted.Bash(runTests),
			scripted.Finish(scripted.Finished{
				Title:   "Read zero-padded parts of a tag as decimal",
				Summary: "`newer` compares each part of a tag as a decimal number, so v1.10.0 follows v1.9.0 and v2026.09.0 follows v2026.08.1.",
				Replies: []task.Reply{
					{ID: question, Body: "It would, but CONTRIBUTING.md keeps these scripts to bash alone, so I left it out."},
					{ID: request, Body: "They did fail, since 08 is no octal number. Parts are now read as decimal, with a test.", Resolved: true},
				},
			}),
		},
		Grader: grading,
	}
}

func addTest(name, body string) scripted.Step {
	const next = "test_next_patch() {"
	return scripted.Edit(tests, next, name+"() {\n  "+body+"\n}\n\n"+next)
}

var grading = []scripted.Step{scripted.Bash(runTests), scripted.Pass()}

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
