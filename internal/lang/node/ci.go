package node

import (
	"regexp"

	"github.com/agentfix/agentfix/internal/lang"
)

// runScript is what comes before the name of a script.
const runScript = `(npm|pnpm|yarn|bun)( -\S+( [^-\s]\S*)?)*?( run(-script)?)?( -\S+)* `

var ciRules = lang.CI{
	Launchers: `npx|(npm|pnpm|yarn) (exec|dlx)|pnpm|yarn|c8|nyc|cross-env`,
	Tests: runScript + `(t|(ci[:_-])?(unit|test)\S*|cov|coverage|spec|jest|vitest|mocha)|(turbo( run)?|nx \S+( -t)?|lerna run) test\S*|` +
		`jest|vitest|mocha|ava|tap|tape|uvu|jasmine|node (-\S+ )*--test|(bun|deno) test`,
	NotTests:     runScript + `test[:_-]\S*(lint|format|types?|e2e|browser|size|bench|deno|bun|playwright|cypress)\S*`,
	UsualInstall: `(npm (ci|clean-install|install|i)|pnpm (install|i)|yarn( install)?)( -\S+( (false|true|\d+))?)*$`,
	Needless: runScript + `(\S*[:_-])?(lint|eslint|format|fmt|prettier|(check-?)?types?|type-?check|tsd|docs?|size|audit|knip|spell\w*|bench\w*|e2e|browser|playwright|cypress|publint|attw)([:_-]\S*)?|` +
		`eslint|prettier|biome|oxlint|tsc .*--noEmit|playwright|cypress|corepack|(npm|pnpm|yarn) (audit|ls|list|outdated|dedupe|cache|store|why|set version|(config|c) get)|` +
		`npm (i|install)( -\S+)+ (npm|pnpm|yarn|corepack)(@\S+)?$|(c8|nyc) (report|check-coverage)`,
	Rewrites: lang.Rewrites{lang.Replace(`\b(jest|vitest|test) `, ` --coverage(\.\S+|=true)?( |$)`, `$2`)},
	Provide:  provideManager,
}

var (
	callsManager     = regexp.MustCompile(`\b(pnpm|yarn)\b`)
	installsGlobally = regexp.MustCompile(`\bnpm (link|.* (-g|--global)\b)`)
)

// provideManager lets global installs go to the home directory. The detected setup brings the project's own package manager.
func provideManager(t *lang.Tree, dir, script string) (setup string, env []string) {
	own, _ := nodeManager(t, dir, readPackageJSON(t, dir))
	if manager := callsManager.FindString(script); manager != "" && manager != own {
		setup = installManager(manager, manager, map[string]string{"pnpm": "10", "yarn": "1"}[manager])
	}
	if installsGlobally.MatchString(script) {
		env = []string{"npm_config_prefix=" + t.Home + "/.local"}
	}
	return setup, env
}
