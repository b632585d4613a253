package git

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
)

// Limits on one tree. A few small objects can describe billions of files, so
// they are checked while the tree is listed.
const (
	MaxTreeFiles = 1_000_000
	MaxTreeSize  = 20 << 30
)

// Entries lists everything in a tree or commit but its directories. Past
// MaxTreeFiles the error is a *task.Problem.
func (r *Repo) Entries(ctx context.Context, rev string) ([]Entry, error) {
	return r.list(ctx, rev)
}

func (r *Repo) listPaths(ctx context.Context, tree string) ([]string, error) {
	entries, err := r.list(ctx, tree)
	paths := make([]string, 0, len(entries))
	for _, entry := range entries {
		if entry.Mode != ModeSubmodule {
			paths = append(paths, entry.Path)
		}
	}
	return paths, err
}

// list also holds the tree to MaxTreeSize if options ask git for sizes, which takes longer.
func (r *Repo) list(ctx context.Context, rev string, options ...string) ([]Entry, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	process, err := r.converse(ctx, slices.Concat([]string{"ls-tree", "-r", "-z"}, options, []string{"--end-of-options", rev})...)
	if err != nil {
		return nil, err
	}
	entries, err := parseListing(process.answers)
	if err != nil {
		stop()
		_ = process.close()
		return nil, err
	}
	return entries, process.close()
}

func parseListing(rows *bufio.Reader) ([]Entry, error) {
	var entries []Entry
	var total int64
	for {
		row, err := rows.ReadString(0)
		if err != nil {
			return entries, nil //nolint:nilerr // Git's exit status says whether this is the whole list.
		}
		head, path, _ := strings.Cut(row[:len(row)-1], "\t")
		fields := strings.Fields(head)
		entries = append(entries, Entry{Path: path, Mode: Mode(fields[0]), ID: fields[2]})
		if len(fields) > 3 {
			size, _ := strconv.ParseInt(fields[3], 10, 64) // A submodule has none.
			total += size
		}
		switch {
		case len(entries) > MaxTreeFiles:
			return nil, tooLarge(fmt.Sprintf("%d files", MaxTreeFiles))
		case total > MaxTreeSize:
			return nil, tooLarge(fmt.Sprintf("%d GiB of files", MaxTreeSize>>30))
		}
	}
}

func tooLarge(limit string) *task.Problem {
	return &task.Problem{
		Reason: "The repository holds more than " + limit + ", which is the most that agentfix checks out.",
		Remedy: "Move data and generated files out of this branch, or to Git LFS.",
	}
}
