package sandbox

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// Home is the sandbox user's home directory. It is always writable.
	Home = "/home/agent"
	// SystemPath is the PATH of a sandbox whose Spec and image set none.
	SystemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// unattendedEnv tells programs that nobody is there to answer.
var unattendedEnv = []string{
	"HOME=" + Home, "USER=agent", "LOGNAME=agent", "SHELL=/bin/bash", "LANG=C.UTF-8",
	"CI=true", "TERM=dumb", "PAGER=cat", "GIT_PAGER=cat",
	"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0",
	"DEBIAN_FRONTEND=noninteractive",
}

// passedEnv returns those of the named variables that the host has.
func passedEnv(names []string) []string {
	var env []string
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// mergeEnv keeps the last value of each name. In a value, the variable's own "$NAME" stands for the value before.
func mergeEnv(lists ...[]string) []string {
	var env []string
	for _, pair := range slices.Concat(lists...) {
		name, _, _ := strings.Cut(pair, "=")
		before := ""
		if i := slices.IndexFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }); i >= 0 {
			before = env[i][len(name)+1:]
			env = slices.Delete(env, i, i+1)
		}
		if strings.Contains(pair, "$"+name) {
			own := regexp.QuoteMeta("$"+name) + `\b`
			if before == "" { // An empty entry in a search path would mean the working directory.
				own = ":" + own + "|" + own + ":?"
			}
			pair = regexp.MustCompile(own).ReplaceAllLiteralString(pair, before)
		}
		env = append(env, pair)
	}
	return env
}

func joinPorts(ports []int) string {
	texts := make([]string, len(ports))
	for i, port := range ports {
		texts[i] = strconv.Itoa(port)
	}
	return strings.Join(texts, ",")
}

func checkEnv(env []string) error {
	for _, pair := range env {
		if name, _, ok := strings.Cut(pair, "="); !ok || name == "" || strings.Contains(pair, "\x00") {
			return fmt.Errorf("environment entry %q is not NAME=value text", name)
		}
	}
	return nil
}
