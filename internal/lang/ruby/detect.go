package ruby

import (
	_ "embed"
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed bundle.rb
var partialBundle string

const (
	// findBundler is for distributions that install Ruby's own Bundler under another name.
	findBundler = `if ! command -v bundle >/dev/null; then
mkdir -p "$HOME/.local/bin"
printf '#!/usr/bin/env ruby\nload Gem.activate_bin_path("bundler", "bundle")\n' >"$HOME/.local/bin/bundle"
chmod +x "$HOME/.local/bin/bundle"
fi`
	// installSpec is for a gem with no Gemfile. Only what it needs at run time must be there.
	installSpec = `ruby -e 'Dir["*.gemspec"].flat_map { |file| Gem::Specification.load(file).dependencies }.each { |gem| ` +
		`gem.matching_specs.any? || system("gem", "install", "--no-document", gem.name, "--version", gem.requirement.to_s) || !gem.runtime? || abort }'`
)

var (
	testFile    = scan.Lazy(`^((test|spec|tc)_.*|.*_(test|spec))\.rb$`)
	namesRunner = scan.Lazy(`(?i)minitest|test[-/]unit|Test::Unit|::TestCase`)
	rubyRelease = scan.Lazy(`required_ruby_version\s*=[^"'\n]*["'][>~]=?>?\s*(\d\.\d)`)
	// testTask matches the definition of "rake test", and loads each library that a Rakefile needs.
	testTask = scan.Lazy(`(?m)TestTask\.(new|create)(\s*\(?\s*(:test|["']test["'])\s*\)?)?\s*(do\b|\{|$)`)
	loads    = scan.Lazy(`(?m)^require\s*\(?["']([\w-]+)`)
)

func projects(t *lang.Tree, _ string) []lang.Project {
	dirs := t.ProjectDirs("Gemfile", "gems.rb")
	if !slices.Contains(dirs, ".") {
		dirs = append([]string{"."}, dirs...)
	}
	var found []lang.Project
	for _, dir := range dirs {
		if project, ok := projectIn(t, dir); ok {
			found = append(found, project)
		}
	}
	return found
}

// projectIn passes over a Gemfile with no tests beside it, which only brings tools.
func projectIn(t *lang.Tree, dir string) (lang.Project, bool) {
	tests := slices.DeleteFunc(slices.Concat(t.Find(path.Join(dir, "test"), isTest), t.Find(path.Join(dir, "spec"), isTest)), func(file string) bool {
		return lang.InAnyDir(lang.Relative(dir, file), lang.Named("fixtures", "dummy", "support"))
	})
	if len(tests) == 0 {
		return lang.Project{}, false
	}
	specs := t.Find(dir, func(name string) bool { return path.Ext(name) == ".gemspec" })
	p := lang.Project{
		Dir:       dir,
		Manifests: append(t.Existing(dir, "Gemfile", "Gemfile.lock", "gems.rb", "gems.locked"), specs...),
		Tools:     []string{lang.ToolVersion("ruby", rubyRelease(), t.Concat(specs))},
		// The host's gems stay in sight.
		Env: []string{"GEM_HOME=" + t.Home + "/.gem"},
	}
	launcher := "bundle exec "
	switch {
	case t.Has(dir, "gems.rb"):
		p.Setup = findBundler + "\nbundle install || bundle install --local"
	case t.Has(dir, "Gemfile"):
		p.Setup = findBundler + "\nrm -f gems.rb gems.locked\nif ! bundle install; then\nruby <<'RUBY'\n" + partialBundle + "RUBY\nbundle install --local\nfi"
	case slices.ContainsFunc(specs, func(file string) bool { return path.Dir(file) == dir }):
		launcher, p.Setup = "", installSpec
	default:
		launcher, p.Guessed = "", true
	}
	commands := testCommands(t, dir, tests, t.Concat(p.Manifests))
	if len(commands) > 0 && strings.Contains(t.Text(dir, "Rakefile"), "ExtensionTask") {
		commands = slices.Insert(commands, 0, "rake compile")
		p.Warm = launcher + commands[0]
	}
	for i := range commands {
		commands[i] = launcher + commands[i]
	}
	p.Test = strings.Join(commands, " && ")
	return p, p.Test != "" || p.Setup != ""
}

func isTest(name string) bool {
	return testFile().MatchString(name) && !strings.Contains(name, "_helper.")
}

// testCommands runs RSpec's files and the others, whichever there are.
func testCommands(t *lang.Tree, dir string, tests []string, manifests string) (commands []string) {
	helpers := t.Concat(t.Existing(dir, "spec/spec_helper.rb", "spec/helper.rb", "test/test_helper.rb", "test/helper.rb"))
	isSpec := func(file string) bool {
		return lang.Within(path.Join(dir, "spec"), file) && strings.HasSuffix(file, "_spec.rb")
	}
	// A Gemfile may name RSpec only for a linter's rules.
	usesRSpec := t.Has(dir, ".rspec") || strings.Contains(helpers+t.Sample(tests), "RSpec") ||
		strings.Contains(manifests, "rspec") && !namesRunner().MatchString(helpers)
	if usesRSpec && slices.ContainsFunc(tests, isSpec) {
		commands, tests = []string{"rspec"}, slices.DeleteFunc(tests, func(file string) bool { return lang.Within(path.Join(dir, "spec"), file) })
	}
	switch {
	case len(tests) == 0 || !namesRunner().MatchString(helpers+t.Sample(tests)):
		return commands
	case t.Has(dir, "bin/rails") && t.Has(dir, "config/application.rb"):
		return append(commands, "ruby bin/rails test")
	case hasPlainTestTask(t.Text(dir, "Rakefile")):
		return append(commands, "rake test")
	}
	return append(commands, loadCommand(dir, tests))
}

// hasPlainTestTask reports whether "rake test" works without the gems of linters and the like.
func hasPlainTestTask(rakefile string) bool {
	return testTask().MatchString(rakefile) && !slices.ContainsFunc(loads().FindAllStringSubmatch(rakefile, -1), func(match []string) bool {
		return !scan.HasWord("rake bundler minitest rubygems rbconfig fileutils date", match[1])
	})
}

// loadCommand loads the tests by pattern, so that it finds those which a change adds.
func loadCommand(dir string, tests []string) string {
	var tops []string
	for _, file := range tests {
		top, _, _ := strings.Cut(lang.Relative(dir, file), "/")
		tops = append(tops, top)
	}
	tops = lang.Distinct(tops)
	return "ruby -Ilib -I" + strings.Join(tops, " -I") + ` -e 'Dir["./{` + strings.Join(tops, ",") + `}/**/{test_*,spec_*,tc_*,*_test,*_spec}.rb"]` +
		`.grep_v(%r{/(fixtures|dummy|support)/|_helper\.rb}).sort.each { |file| require file }'`
}

// settings lists the chosen tests' own names, one a line.
func settings(chosen lang.Selection) map[string]string {
	var names strings.Builder
	for _, test := range chosen.Tests {
		names.WriteString(strings.ReplaceAll(test.Name[len(test.Name)-1], "\n", " ") + "\n")
	}
	return map[string]string{"ruby-names": names.String()}
}
