package agentfix

import (
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/agentfix/agentfix/"

// mapOrder returns the packages of the map in CONTRIBUTING.md, from the top.
func mapOrder(t *testing.T) (order []string) {
	text, err := os.ReadFile("CONTRIBUTING.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, cell := range regexp.MustCompile("(?m)^\\| (`.*?`) \\|").FindAllStringSubmatch(string(text), -1) {
		order = append(order, strings.Split(strings.ReplaceAll(cell[1], "`", ""), ", ")...)
	}
	return order
}

func TestImportsPointDownTheMap(t *testing.T) {
	order := mapOrder(t)
	for _, pkg := range order {
		if _, err := os.Stat(pkg); err != nil {
			t.Errorf("the map lists %s: %v", pkg, err)
		}
	}
	// A package that is not listed has its parent's place.
	place := func(pkg string) int {
		for pkg != "." && !slices.Contains(order, pkg) {
			pkg = path.Dir(pkg)
		}
		return slices.Index(order, pkg)
	}
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		names := strings.Fields(line)
		pkg, below := strings.CutPrefix(names[0], module)
		if !below || strings.HasSuffix(pkg, "test") { // Helpers for tests may import anything.
			continue
		}
		if place(pkg) < 0 {
			t.Errorf("%s is not on the map", pkg)
		}
		for _, name := range names[1:] {
			imported, ours := strings.CutPrefix(name, module)
			if name == "testing" || ours && (strings.HasSuffix(imported, "test") || place(imported) < place(pkg)) {
				t.Errorf("%s may not import %s", pkg, imported)
			}
		}
	}
}
