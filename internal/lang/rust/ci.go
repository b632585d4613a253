package rust

import "github.com/agentfix/agentfix/internal/lang"

var ciRules = lang.CI{
	Tests:        `cargo test`,
	NotTests:     `cargo test .*--no-run`,
	UsualInstall: `cargo fetch`,
	Needless: `cargo (build|check|clippy|fmt|doc|bench|clean|update|generate-lockfile|audit|deny|tree|metadata|package|hack|miri|-V|` +
		`llvm-cov|tarpaulin|nextest|b?install .*(cargo-|cross|grcov).*)|rustup|rustc|cross`,
	// With warnings denied, a tree that lacks part of a change would not compile.
	NeedlessEnv: `RUST\w*FLAGS=.*warnings|RUSTC_WRAPPER=|RUSTUP_|CARGO_INCREMENTAL=`,
	Rewrites: lang.Rewrites{
		lang.Replace(``, `\bcargo \+\S+`, `cargo`),
		lang.Replace(`\bcargo test `, ` (--verbose|-v+|--locked|--frozen|--no-fail-fast|--target[= ]"?x86_64-unknown-linux-gnu"?|""|'')( |$)`, `$2`),
		lang.Replace(``, `\bcargo test\b`, `cargo test --no-fail-fast`),
	},
	Warm: lang.Rewrites{lang.Replace(``, `\bcargo test\b`, `cargo test --no-run`)},
}
