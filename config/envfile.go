package config

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/joho/godotenv"
)

// maxEnvFile is far above any real .env file.
const maxEnvFile = 256 << 10

func readFileText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, whole, err := readText(file, maxEnvFile)
	if err == nil && !whole {
		err = fmt.Errorf("%s is larger than %d KB", path, maxEnvFile>>10)
	}
	return text, err
}

// parseEnv reads NAME=value lines. A "$" is taken as written, so that a secret
// can hold one and no value can pull in another.
func parseEnv(text string) (map[string]string, bool) {
	const dollar = "\x00"
	values, err := godotenv.Unmarshal(strings.ReplaceAll(text, "$", dollar) + "\n")
	for name, value := range values {
		values[name] = strings.ReplaceAll(value, dollar, "$")
		if strings.HasPrefix(value, "# ") { // A comment where the value would be.
			delete(values, name)
		}
	}
	return values, err == nil
}

// readEnvFile reads the operator's file.
func readEnvFile(path string) (map[string]string, error) {
	text, err := readFileText(path)
	if err != nil {
		return nil, err
	}
	if values, ok := parseEnv(text); ok {
		return values, nil
	}
	// The library's error has no line number, and quotes the secrets after the fault.
	lines := strings.Split(text, "\n")
	good := len(lines) - 1
	for ; good > 0; good-- {
		if _, ok := parseEnv(strings.Join(lines[:good], "\n")); ok {
			break
		}
	}
	return nil, fmt.Errorf("%s, line %d: write each setting as NAME=value, with quotes around a value of several lines", path, good+1)
}

// readLocalEnv reads a file that may be a project's own, for its own programs.
// Whatever is not meant for us is passed over, as is a missing or unreadable file.
func readLocalEnv(path string) map[string]string {
	values := map[string]string{}
	text, _ := readFileText(path)
	for line := range strings.Lines(text) {
		if value, ok := parseEnv(line); ok {
			maps.Copy(values, value)
		}
	}
	return values
}

// fillLocal takes what a checkout's file may supply, and warns of what it may not.
func (vs *variables) fillLocal(path string) (warnings []string) {
	values := readLocalEnv(path)
	for _, v := range vs.all() {
		if v.local {
			continue
		}
		if values[v.name] != "" && v.text == "" {
			warnings = append(warnings, fmt.Sprintf(
				"%s in %s is ignored, since that file may belong to the repository. Set it in the environment, or name the file with --env-file.", v.name, path))
		}
		delete(values, v.name)
	}
	vs.fill(values)
	return warnings
}

// misspellingWarnings warns of names that are not settings but look as if they were meant to be.
func (vs *variables) misspellingWarnings(names []string) (warnings []string) {
	known := vs.names()
	for _, name := range slices.Sorted(slices.Values(names)) {
		if near := nearestName(name, known); near != "" && near != name {
			warnings = append(warnings, fmt.Sprintf("%s is not a setting. Did you mean %s?", name, near))
		}
	}
	return warnings
}
