package golang

import "github.com/agentfix/agentfix/internal/lang"

var ciRules = lang.CI{
	Tests:        `go test`,
	NotTests:     `go test .*-(bench|fuzz|c)([= ].*)?`,
	UsualInstall: `go (mod download|get( -\w+)* \.(/\.\.\.)?$)`,
	Needless: `go (vet|fmt|version|env|list|mod (tidy|verify)|tool (cover|covdata)|build( -[^o]\S*)*( \.(/\.\.\.)?)?$)|` +
		`go (install|get|run|tool) .*(lint|staticcheck|vuln|cover|gotestsum|junit|tparse|gofumpt|goimports).*|gofmt|goimports|golangci-lint|staticcheck|govulncheck|goveralls`,
	NeedlessEnv: `GO(PATH|ROOT|BIN|CACHE|MODCACHE|TOOLCHAIN|OS|ARCH)=`,
	Rewrites: lang.Rewrites{
		lang.Replace(``, `\b(go (run|tool) \S*)?gotestsum(@\S+)?( .*)? -- `, `go test `),
		lang.Replace(``, `^gotestsum( -.*)?$`, `go test ./...`),
		lang.Replace(`\bgo test `, ` --?(cover(mode|profile|pkg)|count|shuffle)[= ]("[^"]*"|\S+)| --?(cover|json)\b`, ``),
		lang.Replace(`\bgo test `, ` (2>&1 )?[|>].*`, ``),
		lang.Replace(``, `\bgo test\b`, `go test -count=1`),
	},
	Warm: lang.Rewrites{lang.Replace(``, `\bgo test\b`, `go test -exec=true`)},
}
