package ci

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/agentfix/agentfix/config"
)

var managerNames = strings.NewReplacer("nodejs", "node", "golang", "go", "core:", "")

func (n *Needs) addLanguage(name, version string) {
	if name = managerNames.Replace(name); slices.Contains(languageNames, name) {
		n.Toolchains = append(n.Toolchains, config.Toolchain{Name: name, Version: parseVersion(name, version), Optional: true})
	}
}

func (n *Needs) addVariable(name, content string) {
	if pair := name + "=" + content; isUsable(pair) && !strings.Contains(content, "${") && !strings.Contains(content, "{{") {
		n.Env = append(n.Env, pair)
	}
}

// versionFiles reads the files of mise, asdf and the version managers of single languages.
func (r *reader) versionFiles() (source string, needs Needs) {
	files := r.tree.Existing(".", "mise.toml", ".mise.toml", ".config/mise.toml", ".tool-versions", ".python-version", ".ruby-version", ".java-version")
	for _, file := range files {
		content := r.tree.Text(".", file)
		switch {
		case path.Ext(file) == ".toml":
			if err := needs.addMise(content); err != nil {
				r.passOver(file, err)
			}
		case file == ".tool-versions":
			for line := range strings.Lines(content) {
				if entry := strings.Fields(line); len(entry) > 1 {
					needs.addLanguage(entry[0], entry[1])
				}
			}
		default:
			language := strings.TrimSuffix(file[1:], "-version")
			needs.addLanguage(language, r.versionIn(file, language))
		}
	}
	return cmp.Or(files...), needs
}

func (n *Needs) addMise(content string) error {
	// A tool's value is a version, a table with one, or a list of either.
	var file struct{ Tools, Env map[string]any }
	if err := toml.Unmarshal([]byte(content), &file); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(file.Tools)) {
		var entry yaml.Node
		if err := entry.Encode(file.Tools[name]); err == nil && len(items(&entry)) > 0 {
			first := items(&entry)[0]
			n.addLanguage(name, words(firstOf(get(first, "version"), first)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(file.Env)) {
		if content, ok := file.Env[name].(string); ok {
			n.addVariable(name, content)
		}
	}
	return nil
}

// devContainer reads a dev container's languages, databases and variables. Its commands prepare an editor, and are left.
func (r *reader) devContainer() (source string, needs Needs) {
	if source = cmp.Or(r.tree.Existing(".", ".devcontainer/devcontainer.json", ".devcontainer.json")...); source == "" {
		return "", needs
	}
	parsed, err := hujson.Parse([]byte(r.tree.Text(".", source)))
	var file yaml.Node
	if err == nil {
		parsed.Minimize()
		err = yaml.Unmarshal(parsed.Pack(), &file)
	}
	if err != nil {
		r.passOver(source, err)
		return source, needs
	}
	for _, feature := range fields(get(&file, "features")) {
		name, _, _ := strings.Cut(path.Base(feature.name), ":")
		needs.addLanguage(name, words(firstOf(get(feature.value, "version"), feature.value)))
	}
	if toolchain, ok := imageToolchain(words(get(&file, "image"))); ok {
		needs.Toolchains = append(needs.Toolchains, toolchain)
	}
	for _, variable := range slices.Concat(fields(get(&file, "remoteEnv")), fields(get(&file, "containerEnv"))) {
		needs.addVariable(variable.name, words(variable.value))
	}
	if files := strings.Fields(words(get(&file, "dockerComposeFile"))); len(files) > 0 {
		_, composed := r.composeServices(path.Dir(source), files, nil)
		needs.Services = composed.Services
	}
	return source, needs
}
