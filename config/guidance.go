package config

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/samber/lo"

	"github.com/agentfix/agentfix/internal/markup"
)

// The limits on prose. Past them it is cut or left out, with a warning.
const (
	maxDocument  = 256 << 10
	maxDocuments = 500
)

//go:embed workflows/*.md
var builtIn embed.FS

// Guidance is what a repository wrote for the model and the grader.
type Guidance struct {
	// Instructions holds the instruction files, then the rules.
	Instructions []Document
	// Workflows holds the built-in workflows and the repository's own, sorted by name.
	Workflows []Workflow
	Planner   string
	Coder     string
	Rubric    []string
	// PullRequestTemplate is the repository's default template, if it has one.
	PullRequestTemplate string
}

// Document is one file of prose.
type Document struct {
	Path string
	Text string
}

// Workflow is a named way of working, in Markdown.
type Workflow struct {
	Name        string
	Description string
	Text        string
	BuiltIn     bool
}

// Workflow finds a workflow by its name, in any letter case.
func (g Guidance) Workflow(name string) (Workflow, bool) {
	return lo.Find(g.Workflows, func(w Workflow) bool { return strings.EqualFold(w.Name, name) })
}

func (p *Policy) readGuidance(files fs.FS) {
	r := proseReader{files: files}
	g := &p.Guidance
	for _, document := range append(r.documents(p.InstructionFiles), r.glob(p.RulesGlob)...) {
		// One file is often a link to another, or a copy of it.
		repeats := func(d Document) bool { return d.Text == document.Text }
		if document.Text != "" && !slices.ContainsFunc(g.Instructions, repeats) {
			g.Instructions = append(g.Instructions, document)
		}
	}
	for _, document := range r.glob(".ai/workflows/*.md") {
		own := newWorkflow(document)
		g.Workflows = slices.DeleteFunc(g.Workflows, func(w Workflow) bool { return strings.EqualFold(w.Name, own.Name) })
		g.Workflows = append(g.Workflows, own)
	}
	slices.SortFunc(g.Workflows, func(a, b Workflow) int { return strings.Compare(a.Name, b.Name) })
	g.Planner = r.text(".ai/prompts/planner.md")
	g.Coder = r.text(".ai/prompts/coder.md")
	g.Rubric = r.rubric(".ai/rubric.md")
	g.PullRequestTemplate = r.pullRequestTemplate()
	p.Warnings = append(p.Warnings, r.warnings...)
}

func builtInWorkflows() []Workflow {
	var workflows []Workflow
	for _, document := range (&proseReader{files: builtIn}).glob("workflows/*.md") {
		workflow := newWorkflow(document)
		workflow.BuiltIn = true
		workflows = append(workflows, workflow)
	}
	return workflows
}

func newWorkflow(d Document) Workflow {
	firstLine, _, _ := strings.Cut(d.Text, "\n")
	return Workflow{
		Name:        strings.TrimSuffix(path.Base(d.Path), ".md"),
		Description: strings.TrimSpace(strings.TrimLeft(firstLine, "#")),
		Text:        d.Text,
	}
}

// proseReader reads files that are all optional, so trouble with one is only a warning.
type proseReader struct {
	files    fs.FS
	warnings []string
}

func (r *proseReader) warn(name, trouble string) {
	r.warnings = append(r.warnings, markup.Code(name)+" "+trouble+".")
}

func (r *proseReader) text(name string) string {
	text, whole, err := readRepositoryFile(r.files, name, maxDocument)
	switch {
	case isAbsent(err):
	case err != nil:
		r.warn(name, fmt.Sprintf("cannot be read (%v) and is left out", withoutPath(err)))
	case !whole:
		r.warn(name, fmt.Sprintf("is read only up to %d KB", maxDocument>>10))
	}
	return strings.TrimSpace(text)
}

func (r *proseReader) documents(names []string) []Document {
	return lo.Map(names, func(name string, _ int) Document { return Document{Path: name, Text: r.text(name)} })
}

func (r *proseReader) glob(pattern string) []Document {
	names, _ := doublestar.Glob(r.files, pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow()) // It fails only on a bad pattern.
	slices.Sort(names)
	if len(names) > maxDocuments {
		r.warn(pattern, fmt.Sprintf("matches %d files, of which the first %d are read", len(names), maxDocuments))
		names = names[:maxDocuments]
	}
	return r.documents(names)
}

func (r *proseReader) rubric(name string) []string {
	text := r.text(name)
	criteria := markup.ListItems(text)
	if len(criteria) == 0 && markup.Prose(text) != "" {
		r.warn(name, `adds no criteria: start each one's line with "- "`)
	}
	return criteria
}

var templateName = regexp.MustCompile(`(?i)^pull_request_template(\.md|\.markdown|\.txt)?$`)

// pullRequestTemplate looks where GitHub does, in GitHub's order. A directory
// of that name holds templates to choose from, none of which is the default.
func (r *proseReader) pullRequestTemplate() string {
	for _, dir := range []string{".github", ".", "docs"} {
		entries, _ := fs.ReadDir(r.files, dir) // Most repositories lack one of them.
		for _, entry := range entries {
			if !entry.IsDir() && templateName.MatchString(entry.Name()) {
				return r.text(path.Join(dir, entry.Name()))
			}
		}
	}
	return ""
}
