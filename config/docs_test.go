package config

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestManualListsEverySetting(t *testing.T) {
	manual, err := os.ReadFile("../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	names := new(variables).names()
	for name, k := range new(Policy).keys(nil) {
		if k.section == nil {
			names = append(names, name)
		}
		for inner := range k.section {
			names = append(names, name+"."+inner)
		}
	}
	for _, name := range names {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("%s is not in the manual", name)
		}
	}
}

func TestExampleFileSetsOnlyKnownVariables(t *testing.T) {
	example, err := readEnvFile("../.env.example")
	if err != nil || len(example) == 0 {
		t.Fatalf("read %d variables: %v", len(example), err)
	}
	for name := range example {
		if !slices.Contains(new(variables).names(), name) {
			t.Errorf("%s is not a setting", name)
		}
	}
}
