// Package golang describes Go.
package golang

import (
	"embed"
	"path"
	"regexp"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed hooks
var hooks embed.FS

// Language is the entry in package languages.
var Language = lang.Language{
	CI: ciRules,
	Files: map[lang.Class]string{
		lang.Code:             "*.go",
		lang.IsolatedTests:    testFiles,
		lang.ProjectRoot:      "go.mod",
		lang.Manifest:         "go.mod go.work",
		lang.Lockfile:         "go.sum go.work.sum",
		lang.RequiredLockfile: "go.sum go.work.sum",
		lang.Harness:          "go.work",
		lang.LintSettings:     ".golangci.* staticcheck.conf",
		lang.BuildFile:        ".goreleaser.{yml,yaml}",
		lang.ToolOutput:       "*.coverprofile",
		lang.NeverOutput:      "*.go",
	},
	// Go compiles every other file into the product, whatever its directory is called.
	IsTest: func(file string) (isTest, decided bool) {
		return strings.HasSuffix(file, "_test.go") || lang.InAnyDir(file, lang.Named("testdata", "test", "tests")), path.Ext(file) == ".go"
	},
	Phrases: map[lang.Phrase]string{
		lang.CheckProgram:      `go|gofmt|gofumpt|golangci-lint|staticcheck`,
		lang.StartsTests:       `\bgo test\b`,
		lang.LibraryFrame:      libraryFrame.String(),
		lang.StackFrame:        `goroutine |created by |\S+\.go:\d+( \+0x\w+)?$`,
		lang.TestDefinition:    `(?m)^func (Test(?:[A-Z_]\w*)?)\(\w+ \*testing\.T\)`,
		lang.LoadedByRunner:    `_test\.go$`,
		lang.FrameworkCall:     `func|fatalf?|errorf?|valueof|isnil`,
		lang.ReadsText:         `embed`,
		lang.CheckerNotFound:   `go: no such tool`,
		lang.MissingDependency: `no such host|cannot find package`,
	},
	Detect: goProjects,
	Tools: []lang.Tool{{
		Name: "go", Title: "Go", Programs: []string{"go"}, Marker: "pkg/tool", RootArgs: []string{"env", "GOROOT"},
		Parts:   []string{"VERSION", "go.env", "api", "bin", "lib", "misc", "pkg", "src"},
		HostEnv: func(string) []string { return []string{"GOTOOLCHAIN=local"} },
		Aliases: "golang", VersionArgs: "version", Conda: "go-nocgo", CompilerEnv: []string{"CGO_ENABLED=1", "CC=gcc", "CXX=g++"},
		Image: "golang:", ImageEnv: []string{"GOPATH=~/go"},
	}},
	Bins: "sdk/go*/bin /usr/local/go/bin",
	Home: lang.Home{
		Downloads: "go/pkg/mod go/pkg/sumdb .cache/go-build",
		Variables: []lang.HomeVariable{
			{Name: "GOPATH", Dir: "go"}, {Name: "GOBIN", Dir: "go/bin"},
			{Name: "GOMODCACHE", Dir: "go/pkg/mod"}, {Name: "GOCACHE", Dir: ".cache/go-build"},
		},
	},
	Hosts: "proxy.golang.org sum.golang.org",
	Runner: lang.Runner{
		Hooks: hooks, Shims: "go:go",
		Parsers: map[string]lang.Parser{"go": parseGo},
		Rounds:  map[string]lang.NewRounds{"go": newGoCommand},
	},
	Proof: lang.Proof{
		SiblingTests:      func(file string) string { return strings.TrimSuffix(file, ".go") + "_test.go" },
		SubtestsAreInline: true,
	},
	Syntaxes: []*scan.Syntax{&goSyntax},
}

var libraryFrame = regexp.MustCompile(`/go/src/`)
