package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
)

func TestACopiedProgramRunsAtOnceWhileOthersAreStarted(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var others sync.WaitGroup
	defer others.Wait()
	defer stop()
	tree, copies := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(tree, "tool"), []byte("#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for range 4 {
		others.Go(func() {
			for ctx.Err() == nil {
				_ = exec.CommandContext(ctx, "true").Run()
			}
		})
	}
	for i := range 200 {
		dir := filepath.Join(copies, strconv.Itoa(i))
		if err := flatten([]string{tree}, dir, currentUser()); err != nil {
			t.Fatal(err)
		}
		if err := exec.CommandContext(ctx, filepath.Join(dir, "tool")).Run(); err != nil {
			t.Fatal(err)
		}
	}
}
