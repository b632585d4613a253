package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/config"
)

func initWritesWhatItHasTried(c *terminal) {
	c.env = slices.DeleteFunc(c.env, func(pair string) bool { return strings.HasPrefix(pair, "OPENAI_") })
	_, stderr := c.run(2, "init")
	c.shows(stderr, ".ai/config.yaml already exists")

	if err := os.RemoveAll(filepath.Join(c.dir, ".ai")); err != nil {
		c.Fatal(err)
	}
	_, stderr = c.run(2, "init")
	c.shows(stderr, "No test command was found")

	if err := os.MkdirAll(filepath.Join(c.dir, ".github/workflows"), 0o700); err != nil {
		c.Fatal(err)
	}
	c.write("run_tests.sh", `[ "$MODE" = "on: #1" ] && sh tests/test_exists.sh`)
	c.write(".github/workflows/ci.yml", "on: push\nenv: {MODE: 'on: #1'}\njobs: {test: {steps: [{run: touch ready}, {run: sh run_tests.sh}]}}\n")
	stdout, stderr := c.run(0, "init")
	c.shows(stderr, "Trying setup and tests from .github/workflows/ci.yml")
	c.shows(stdout, "# From .github/workflows/ci.yml.", "The test command passes.")
	policy, err := config.LoadPolicy(os.DirFS(c.dir))
	if err != nil || policy.SetupCommand != "touch ready" || policy.TestCommand != "sh run_tests.sh" || !slices.Equal(policy.Env, []string{"MODE=on: #1"}) || policy.Warnings != nil {
		c.Errorf("%v: %+v", err, policy)
	}
}
