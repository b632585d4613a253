package languages

import "github.com/agentfix/agentfix/internal/lang"

// others holds the little that is known of the languages that have no package.
var others = lang.Language{
	Files: map[lang.Class]string{
		lang.Code:         "*.{cs,dart,ex,exs,lua,swift}",
		lang.OtherCode:    "*.{erl,fs,hs,jl,m,ml,pl,pm,r,zig}",
		lang.Declarations: "*.{proto,sql}",
		lang.OtherSource:  "*.{astro,css,graphql,hrl,htm,html,j2,less,mli,mm,nim,proto,scss,tmpl}",
		lang.ShellScript:  "*.ps1",
		lang.DashComments: "*.{hs,lua,sql}",
		lang.Script:       "*.pl",
		lang.TestFile:     lang.TestNames("{dart,exs,lua,pl}") + "t/**.{t,pl,pm}",
		lang.SpecCode:     "*.{coffee,cr,exs,lua}",
		lang.Manifest:     "*.csproj mix.exs Package.swift",
	},
	Phrases: map[lang.Phrase]string{lang.CheckProgram: `dotnet|mix|swift`},
	Proof:   lang.Proof{Tripwires: map[string]string{".pl": "exit 97;"}},
	Home:    lang.Home{Downloads: ".nuget/packages .hex/packages .pub-cache"},
}

// Common is the entry for scripts and task runners.
var Common = &common

// common holds what belongs to no one language.
var common = lang.Language{
	CI: commonCI,
	Files: map[lang.Class]string{
		lang.TestFile:     "*.{snap,golden,expected} expected{,[._-]*}.{txt,out,json}",
		lang.Markup:       "*.{html,xml}",
		lang.Settings:     "*.{css,ini,scss,toml,yaml,yml}",
		lang.Harness:      "{GNUm,M,m}akefile *.mk [jJ]ustfile Taskfile.{yml,yaml}",
		lang.LintSettings: ".markdownlint{,rc,ignore}{,.*}",
		lang.BuildFile: `Dockerfile* *.[dD]ockerfile Containerfile {,docker-}compose*.{yml,yaml} Jenkinsfile *.{bzl,bazel}
			.gitmodules .pre-commit-config.yaml .{travis,gitlab-ci}.yml azure-pipelines.yml action.{yml,yaml}`,
		lang.BuildScript:     "{,gnu}makefile *.mk justfile {build,compile}{,[^a-z0-9_]*}",
		lang.CacheDir:        ".cache",
		lang.CacheMarker:     "CACHEDIR.TAG",
		lang.InstallerInput:  ".?*",
		lang.InstallerOutput: "vendor/",
	},
	Phrases: map[lang.Phrase]string{
		lang.CheckProgram: `make|just|task|git|pre-commit|yamllint`,
		lang.StartsTests:  `\btests?[/_][\w/]*\*|\*[._]test\.`,
	},
	Tools: []lang.Tool{{Name: "make", Title: "Make", Programs: []string{"make"}}},
	Bins: `.asdf/shims .local/share/mise/shims .volta/bin .asdf/installs/*/*/bin .local/share/mise/installs/*/*/bin
		/usr/local/bin /usr/bin /opt/*/bin /opt/hostedtoolcache/*/*/*/bin`,
}
