package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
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
	longestRow   = 64 << 10
)

// Entries lists everything in a tree or commit but its directories. Past
// MaxTreeFiles the error is a *task.Problem.
func (r *Repo) Entries(ctx context.Context, rev string) ([]Entry, error) {
	return listEntries(ctx, r.git, rev)
}

// listEntries also holds the tree to MaxTreeSize if options ask git for sizes, which takes longer.
func listEntries(ctx context.Context, g runner, rev string, options ...string) (entries []Entry, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	process, err := g.startBatch(ctx, slices.Concat([]string{"ls-tree", "-r", "-z"}, options, []string{"--end-of-options", rev})...)
	if err != nil {
		return nil, err
	}
	rows := bufio.NewReaderSize(process.answers, longestRow)
	for total := int64(0); err == nil; {
		switch row, readErr := rows.ReadSlice(0); {
		case errors.Is(readErr, bufio.ErrBufferFull):
			err = tooLarge(fmt.Sprintf("%d KiB in one path", longestRow>>10))
		case total > MaxTreeSize:
			err = tooLarge(fmt.Sprintf("%d GiB of files", MaxTreeSize>>30))
		case readErr != nil:
			return entries, process.close() // Git's exit status says whether this is the whole list.
		case len(entries) == MaxTreeFiles:
			err = tooLarge(fmt.Sprintf("%d files", MaxTreeFiles))
		default:
			head, path, _ := bytes.Cut(row[:len(row)-1], []byte("\t"))
			fields := strings.Fields(string(head))
			entries = append(entries, Entry{Path: string(path), Mode: Mode(fields[0]), ID: fields[2]})
			if len(fields) > 3 {
				size, _ := strconv.ParseInt(fields[3], 10, 64) // A submodule has none.
				total += size
			}
		}
	}
	stop()
	_ = process.close()
	return nil, err
}

func tooLarge(limit string) *task.Problem {
	return &task.Problem{
		Reason: "The repository holds more than " + limit + ", which is the most that agentfix checks out.",
		Remedy: "Move data and generated files out of this branch, or to Git LFS.",
	}
}
