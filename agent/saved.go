package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
)

// savedWork lies beside a patch that was not delivered, so that the next run on the same task can start from it.
type savedWork struct {
	// Checkout and InPlace keep a patch that has seen uncommitted files out of a pull request.
	Checkout string `json:"checkout"`
	InPlace  bool   `json:"in_place"`
	Base     string `json:"base,omitempty"`
	// Issue names the task. Without one, Workflow and Prompt do.
	Issue    string `json:"issue,omitempty"`
	Workflow string `json:"workflow"`
	Prompt   string `json:"prompt,omitempty"`

	// Copies maps the patch's new files to those that they repeat, which may be purged meanwhile.
	Copies map[string]string `json:"copies,omitempty"`

	Turns []task.EarlierTurn `json:"turns"`
	When  time.Time          `json:"when"`
}

// goesOnFrom reports whether w is the earlier task again, perhaps with an answer added to its prompt.
func (w savedWork) goesOnFrom(earlier savedWork) bool {
	if w.Checkout != earlier.Checkout || w.InPlace != earlier.InPlace || w.Base != earlier.Base || w.Issue != earlier.Issue {
		return false
	}
	return w.Issue != "" || w.Workflow == earlier.Workflow && strings.HasPrefix(w.Prompt, earlier.Prompt)
}

func (l *local) asSaved() savedWork {
	work := savedWork{
		Checkout: l.checkout.Root, InPlace: l.NoPR, Base: l.job.BaseBranch,
		Workflow: l.job.Task.Workflow, Prompt: l.job.Task.Instructions, When: time.Now(),
	}
	if issue := l.job.Task.Issue; issue != nil {
		work.Issue = issue.URL
	}
	return work
}

func (l *local) patchPath(name string) string {
	return filepath.Join(l.settings.DataDir, "patches", name)
}

// takeUpSavedWork starts the job from the newest edits that a run on the same task left undelivered.
func (l *local) takeUpSavedWork(ctx context.Context) {
	var newest savedWork
	var patchFile string
	this := l.asSaved()
	entries, _ := os.ReadDir(l.patchPath("")) // There is none until a patch is saved.
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), ".json")
		if !ok {
			continue
		}
		var work savedWork
		data, _ := os.ReadFile(l.patchPath(entry.Name()))
		if json.Unmarshal(data, &work) == nil && this.goesOnFrom(work) {
			l.superseded = append(l.superseded, l.patchPath(entry.Name()))
			if work.When.After(newest.When) {
				newest, patchFile = work, l.patchPath(id+".patch")
			}
		}
	}
	patch, err := os.ReadFile(patchFile)
	if err != nil {
		return // There is no such work, or its owner has deleted it.
	}
	l.job.Task.Earlier = newest.Turns
	moved, err := l.reapply(ctx, patch, newest.Copies)
	head, _ := l.mirror.Tree(ctx, l.job.Head) // It was read a moment ago.
	if err != nil || moved.Tree == head {
		l.note("The edits saved in %s are applied already, or no longer fit, so the work starts without them.", patchFile)
		return
	}
	l.job.Start, l.job.Conflicts, l.job.Unfinished = moved.Tree, moved.Conflicts, true
	l.note("The work starts from the edits saved in %s. To start afresh, delete that file.", patchFile)
	l.noteDropped(moved)
}

// reapply makes saved edits again in the job's files, less the copies of files that are gone from those.
func (l *local) reapply(ctx context.Context, patch []byte, copies map[string]string) (git.Moved, error) {
	moved, err := l.mirror.Reapply(ctx, "", patch, l.job.Head)
	if err != nil {
		return moved, err
	}
	files, err := l.mirror.Files(ctx, l.job.Head)
	if err != nil {
		return moved, err
	}
	defer files.Close()
	absent := func(path string) bool {
		entry, _ := files.Entry(path)
		return entry.Mode == git.ModeAbsent
	}
	for path, source := range copies {
		if absent(source) && absent(path) {
			moved.Dropped = append(moved.Dropped, path)
		}
	}
	slices.Sort(moved.Dropped)
	moved.Dropped = slices.Compact(moved.Dropped)
	moved.Tree, err = l.mirror.Overlay(ctx, moved.Tree, l.job.Head, moved.Dropped)
	return moved, err
}

// savePatches keeps the result's edits, byte for byte.
func (l *local) savePatches(ctx context.Context, result *task.Result) error {
	if result.WithheldPatch != "" {
		file, err := l.save(l.id+"-protected.patch", func(out io.Writer) error {
			_, err := io.WriteString(out, result.WithheldPatch)
			return err
		})
		if err != nil {
			return err
		}
		result.Notes = append(result.Notes, "The change to protected paths is left out, and saved as "+file+".")
	}
	if result.Edits() == "" {
		return nil
	}
	head, err := l.mirror.Tree(ctx, l.job.Head)
	if err != nil || head == result.Edits() {
		return err
	}
	result.PatchFile, err = l.save(l.id+".patch", func(out io.Writer) error { return l.mirror.StreamPatch(ctx, out, head, result.Edits()) })
	return err
}

// save replaces a file in one step, so that a failure leaves the last version whole.
func (l *local) save(name string, write func(io.Writer) error) (string, error) {
	if err := os.MkdirAll(l.patchPath(""), 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(l.patchPath(""), "new-")
	if err != nil {
		return "", err
	}
	if err = errors.Join(write(file), file.Close()); err == nil {
		err = os.Rename(file.Name(), l.patchPath(name))
	}
	if err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return l.patchPath(name), nil
}

// offerToGoOn leaves a result's undelivered patch for the next run, in place of any that this run began with.
func (l *local) offerToGoOn(ctx context.Context, result *task.Result) {
	if result.PatchFile != "" {
		work := l.asSaved()
		work.Turns = append(slices.Clip(l.job.Task.Earlier), task.EarlierTurn{Asked: work.Prompt, Outcome: result.Outcome, Summary: result.Summary})
		var err error
		if work.Copies, err = l.mirror.Copies(ctx, l.job.Head, result.Edits()); err == nil {
			_, err = l.save(l.id+".json", func(out io.Writer) error { return json.NewEncoder(out).Encode(work) })
		}
		if err != nil {
			result.Notes = append(result.Notes, fmt.Sprintf("The next run will not find the saved patch by itself: %v.", err))
			return
		}
		result.Notes = append(result.Notes, "To go on from the saved patch, run the same command again, with any answer or hint at the end of --prompt.")
	}
	if result.Edits() != "" {
		for _, record := range l.superseded {
			_ = os.Remove(record) // One that stays only offers its patch once more.
		}
	}
}
