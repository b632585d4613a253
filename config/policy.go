package config

import "time"

// Policy is what a repository asks of agentfix, with defaults filled in.
// It is never read from the change under test.
type Policy struct {
	TestCommand      string        `yaml:"test_command"`
	SetupCommand     string        `yaml:"setup_command"`
	ServiceCommand   string        `yaml:"service_command"`
	CheckCommands    []string      `yaml:"check_commands"`
	TestTimeout      time.Duration `yaml:"test_timeout"`
	TestPaths        []string      `yaml:"test_paths"`
	ProtectedPaths   []string      `yaml:"protected_paths"`
	InstructionFiles []string      `yaml:"instruction_files"`
	RulesGlob        string        `yaml:"rules_glob"`
	Provider         string        `yaml:"provider"`
	Image            string        `yaml:"image"`
	AllowHosts       []string      `yaml:"allow_hosts"`
	MaxIterations    int           `yaml:"max_iterations"`
	PullRequest      PullRequest   `yaml:"pull_request"`
	Autofix          Autofix       `yaml:"autofix"`

	// Guidance is the prose that the repository keeps beside its configuration.
	Guidance Guidance `yaml:"-"`
	// Warnings name what was not understood and did not stop the reading.
	Warnings []string `yaml:"-"`
}

// PullRequest says how pull requests are opened.
type PullRequest struct {
	Draft  bool     `yaml:"draft"`
	Labels []string `yaml:"labels"`
	// Trailer credits the requester in the commit. Empty means no trailer.
	Trailer string `yaml:"trailer"`
}

// Autofix says what starts a turn on an open pull request without a command.
type Autofix struct {
	Reviews   bool     `yaml:"reviews"`
	CI        bool     `yaml:"ci"`
	Conflicts bool     `yaml:"conflicts"`
	Bots      []string `yaml:"bots"`
	MaxTurns  int      `yaml:"max_turns"`
}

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
