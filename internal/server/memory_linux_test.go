package server

import (
	"os"
	"regexp"
	"strconv"
	"testing"
)

func TestReleasingTheProgramsPagesShrinksTheProcess(t *testing.T) {
	mapped := func() int {
		status, err := os.ReadFile("/proc/self/status")
		if err != nil {
			t.Fatal(err)
		}
		kb, _ := strconv.Atoi(string(regexp.MustCompile(`RssFile:\s+(\d+)`).FindSubmatch(status)[1]))
		return kb
	}
	before := mapped()
	releaseProgramPages()
	if after := mapped(); after >= before {
		t.Errorf("%d kB of files were mapped, and %d kB still are", before, after)
	}
}
