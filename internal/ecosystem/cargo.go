package ecosystem

import (
	"regexp"
	"slices"
)

var rustChannel = regexp.MustCompile(`(?m)(?:^|channel\s*=\s*["'])(nightly|1\.\d+)`)

// cargoProjects treats a workspace as one project: Cargo itself rebuilds only
// what a change touches, and testing members apart would change their features.
func cargoProjects(t *tree, _ string) []project {
	var projects []project
	for _, dir := range outermost(t.projectDirs("Cargo.toml")) {
		pins := t.existing(dir, "rust-toolchain", "rust-toolchain.toml")
		projects = append(projects, project{
			dir:   dir,
			setup: "cargo fetch",
			// A script that builds a program only when it is missing must not find the base's. Cargo links it again.
			warm:      "cargo test --workspace --no-run\nfind target/debug -maxdepth 1 -type f -delete",
			test:      "cargo test --workspace --no-fail-fast",
			manifests: slices.Concat(t.find(dir, named("Cargo.toml")), t.existing(dir, "Cargo.lock", ".cargo/config.toml"), pins),
			tools:     []string{atLeast("rust", rustChannel, t.joined(pins))},
			env: []string{
				// Debug information is most of a build's time and size, and every sandbox copies what it rebuilds.
				"CARGO_PROFILE_DEV_DEBUG=line-tables-only", "CARGO_INCREMENTAL=0",
				// Without a lockfile, the newest dependencies may need a newer compiler than the host's.
				"CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback",
			},
		})
	}
	return projects
}
