// Package node describes JavaScript and TypeScript, as Node.js runs them.
package node

import (
	"embed"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed hooks
var hooks embed.FS

// Language is the entry in package languages.
var Language = lang.Language{
	CI: ciRules,
	Files: map[lang.Class]string{
		lang.Code:          "*." + extensions + " *.{vue,svelte}",
		lang.Script:        "*.{,c,m}[jt]s",
		lang.Markup:        "*.{vue,svelte}",
		lang.TestFile:      lang.TestNames(extensions),
		lang.SpecCode:      "*." + extensions,
		lang.IsolatedTests: "*.{test,spec}." + extensions,
		lang.ProjectRoot:   "package.json",
		lang.Manifest:      "package.json pnpm-workspace.yaml",
		lang.Lockfile:      "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb",
		lang.Harness: `package.json .npmrc .yarnrc{,.yml} .pnpmfile.cjs {turbo,nx,lerna}.json /.yarn/
			{jest,vitest,vite,ava,karma,playwright}.{config,conf,workspace}.* .mocharc* mocha.opts .taprc`,
		lang.LintSettings:    ".{eslint,prettier,stylelint}{,rc,ignore}{,.*} {eslint,prettier}.config.* biome.{json,jsonc}",
		lang.BuildFile:       "binding.gyp {webpack,rollup,babel,tsup,eslint}.config.* [gG]{ulp,runt}file.*",
		lang.CacheDir:        ".{nyc_output,next,turbo,parcel-cache,npm,pnpm-store}",
		lang.InstallDir:      "node_modules bower_components",
		lang.InstalledFile:   "node_modules/",
		lang.ToolOutput:      ".eslintcache *.tsbuildinfo *-debug.log",
		lang.InstallerInput:  "/.{husky,yarn}/",
		lang.InstallerOutput: "node_modules/ .{husky,yarn}/",
		lang.BuildScript:     "package.json vite.config.*",
		lang.DirModule:       "index",
	},
	Outputs: map[string]string{"dist": "package.json", "coverage": "package.json"},
	Phrases: map[lang.Phrase]string{
		lang.CheckProgram:   `npm|npx|pnpm|yarn|bunx?|deno|node|tsc|eslint|prettier|biome|stylelint`,
		lang.StartsTests:    `\bnpm test\b|node --test\b|['"]\./(tests?/|[\w/-]+\.test\b)`,
		lang.NoTestFiles:    `Error: No test files found|No tests found, exiting`,
		lang.LibraryFrame:   `node_modules/|node:`,
		lang.StackFrame:     `at `,
		lang.TestDefinition: `(?m)^\s*x?(?:it|test)(?:\.(?:skip|todo|only))?\(\s*(?:'([^'\\%$]+)'|"([^"\\%$]+)")\s*[,)]`,
		lang.MayExit:        `[uU]ncaughtException|unhandledRejection|exitCode\s*=\s*0`,
		lang.LoadedByRunner: `(^|/)((jest|vitest|mocha|tests?)[._-]?setup\w*|setup[._-]?(tests?|jest|vitest))\.[cm]?[jt]sx?$`,
		lang.TestTooling:    `(^|[/._-])(jest|vitest|cypress|stories|storybook)([/._-]|$)|\.(config|conf)\.[cm]?[jt]s$`,
		lang.FrameworkCall:  `function|to[A-Z]\w*|keys|includes|hasown\w*`,
		lang.ReadsText:      `toString|String\(`,
		lang.CheckerNotFound: `missing script|could not determine executable|npx canceled|npm error (code E\d+|code ENOTFOUND|network)|` +
			`^Error: cannot find module|command "\S+" not found|spawn(Sync)? \S+ ENOENT`,
		lang.MissingDependency: `ECONNREFUSED|ENOTFOUND|EAI_AGAIN|cannot find module`,
	},
	AsOf:        "npm_config_before",
	Detect:      nodeProjects,
	SetupOrder:  2,
	TestScripts: testScripts,
	Tools: []lang.Tool{{
		Name: "node", Title: "Node.js", Programs: []string{"node", "npm", "npx"}, Marker: "include/node",
		RootArgs: []string{"-p", "path.resolve(process.execPath, '../..')"}, Parts: []string{"bin", "include", "lib"},
		Aliases: "nodejs node.js", Usual: "24", Conda: "nodejs", Image: "node:",
	}},
	Bins: ".nvm/versions/node/*/bin",
	Home: lang.Home{
		Downloads: `.npm .cache/yarn .yarn/berry .cache/pnpm .local/share/pnpm/store .bun/install/cache
			.cache/node .cache/node-gyp .cache/ms-playwright .cache/puppeteer .cache/Cypress`,
		ReuseEnv: "npm_config_prefer_offline=true",
		Variables: []lang.HomeVariable{
			{Name: "NPM_CONFIG_CACHE", Dir: ".npm"}, {Name: "YARN_CACHE_FOLDER", Dir: ".cache/yarn"}, {Name: "PNPM_HOME", Dir: ".local/share/pnpm"},
			{Name: "BUN_INSTALL", Dir: ".bun"}, {Name: "BUN_INSTALL_BIN", Dir: ".bun/bin"}, {Name: "DENO_DIR", Dir: ".cache/deno"}, {Name: "DENO_INSTALL_ROOT", Dir: ".deno"},
		},
	},
	Hosts: "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com nodejs.org",
	ProxyEnv: func(p lang.Proxy) []string {
		url := "http://" + p.Host + ":" + p.Port
		return []string{
			"YARN_HTTP_PROXY=" + url, "YARN_HTTPS_PROXY=" + url, "NODE_USE_ENV_PROXY=1", "NODE_EXTRA_CA_CERTS=" + p.PEMFile, "npm_config_cafile=" + p.PEMFile,
			"DENO_CERT=" + p.PEMFile,
			"npm_config_audit=false", // an audit is a POST, which would only be refused
		}
	},
	Runner: lang.Runner{Hooks: hooks, Shims: "node:node", Parsers: map[string]lang.Parser{"jest": parseJest, "vitest": parseVitest}},
	Proof: lang.Proof{
		TrustedHarness: trustedHarness,
		Tripwires:      map[string]string{".js": tripwire, ".cjs": tripwire, ".mjs": tripwire, ".ts": tripwire},
		HoldsOnlyTypes: holdsOnlyTypes,
	},
	Syntaxes: []*scan.Syntax{&jsSyntax},
}

const extensions = "{,c,m}[jt]s{,x}"
