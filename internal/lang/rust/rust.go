// Package rust describes Rust and Cargo.
package rust

import (
	"embed"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed hooks
var hooks embed.FS

// Language is the entry in package languages.
var Language = lang.Language{
	CI: ciRules,
	Files: map[lang.Class]string{
		lang.Code:           "*.rs",
		lang.TestFile:       lang.TestNames("rs"),
		lang.ProjectRoot:    "Cargo.toml",
		lang.Manifest:       "Cargo.toml",
		lang.Lockfile:       "Cargo.lock",
		lang.Harness:        "Cargo.toml .cargo/",
		lang.LintSettings:   "{,.}{clippy,rustfmt}.toml",
		lang.BuildFile:      "build.rs rust-toolchain{,.toml}",
		lang.InstallerInput: "/.cargo/",
		lang.BuildScript:    "cargo.toml",
		lang.DirModule:      "mod",
	},
	Outputs: map[string]string{"target": "Cargo.toml"},
	Phrases: map[lang.Phrase]string{
		lang.CheckProgram:    `cargo`,
		lang.StartsTests:     `\bcargo test\b`,
		lang.StackFrame:      `\d+: \S+$`,
		lang.Volatile:        `' \(\d+\) panicked`,
		lang.TestDefinition:  `#\[(?:\w+::)?test\][^{}]*?fn (\w+)`,
		lang.FrameworkCall:   `fn`,
		lang.ReadsText:       `include_str`,
		lang.CheckerNotFound: `no such (sub)?command`,
		lang.CodeMistake:     `cannot find (function|value|type)|unresolved import|mismatched types`,
	},
	Detect: cargoProjects,
	Tools: []lang.Tool{{
		Name: "rust", Title: "Rust", Programs: []string{"rustc", "cargo"}, Marker: "lib/rustlib", RootArgs: []string{"--print", "sysroot"},
		Parts: []string{"bin", "lib", "libexec"}, Shim: "rustup", HostEnv: rustupEnv,
		Aliases: "rustc cargo", Image: "rust:", ImageEnv: []string{"CARGO_HOME=~/.cargo"},
	}},
	Bins: ".cargo/bin /usr/local/cargo/bin",
	Home: lang.Home{
		Downloads: ".cargo/registry .cargo/git",
		Variables: []lang.HomeVariable{
			{Name: "CARGO_HOME", Dir: ".cargo"}, // RUSTUP_HOME holds the image's toolchain, and stays.
		},
	},
	Hosts: "crates.io index.crates.io static.crates.io",
	ProxyEnv: func(p lang.Proxy) []string {
		// Only git itself knows to use the web in place of SSH.
		return []string{"CARGO_HTTP_CAINFO=" + p.PEMFile, "CARGO_NET_GIT_FETCH_WITH_CLI=true"}
	},
	Runner: lang.Runner{
		Hooks: hooks, Shims: "cargo:cargo",
		Parsers: map[string]lang.Parser{"cargo": parseCargo},
		Rounds:  map[string]lang.NewRounds{"cargo": newCargoCommand},
	},
	Proof:    lang.Proof{TrustedHarness: trustedHarness, LocateTest: locateTest, SplitTests: splitTests, IsDoctest: isDoctest},
	Syntaxes: []*scan.Syntax{&rustSyntax},
}

// rustupEnv tells rustup where its files are. It looks under HOME, which a service may have elsewhere.
func rustupEnv(program string) []string {
	env := []string{"RUSTUP_AUTO_INSTALL=0"}
	beside := filepath.Join(filepath.Dir(program), "../../.rustup")
	if _, err := os.Lstat(beside); err == nil && os.Getenv("RUSTUP_HOME") == "" {
		env = append(env, "RUSTUP_HOME="+beside)
	}
	return env
}

var rustChannel = regexp.MustCompile(`(?m)(?:^|channel\s*=\s*["'])(nightly|1\.\d+)`)

// cargoProjects treats a workspace as one project: Cargo itself rebuilds only
// what a change touches, and testing members apart would change their features.
func cargoProjects(t *lang.Tree, _ string) []lang.Project {
	var projects []lang.Project
	for _, dir := range lang.Outermost(t.ProjectDirs("Cargo.toml")) {
		pins := t.Existing(dir, "rust-toolchain", "rust-toolchain.toml")
		projects = append(projects, lang.Project{
			Dir:   dir,
			Setup: "cargo fetch",
			// A script that builds a program only when it is missing must not find the base's. Cargo links it again.
			Warm:      "cargo test --workspace --no-run\nfind target/debug -maxdepth 1 -type f -delete",
			Test:      "cargo test --workspace --no-fail-fast",
			Manifests: slices.Concat(t.Find(dir, lang.Named("Cargo.toml")), t.Existing(dir, "Cargo.lock", ".cargo/config.toml"), pins),
			Tools:     []string{lang.ToolVersion("rust", rustChannel, t.Concat(pins))},
			Env: []string{
				// Debug information is most of a build's time and size, and every sandbox copies what it rebuilds.
				"CARGO_PROFILE_DEV_DEBUG=line-tables-only", "CARGO_INCREMENTAL=0",
				// Without a lockfile, the newest dependencies may need a newer compiler than the host's.
				"CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback",
			},
		})
	}
	return projects
}
