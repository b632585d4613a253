package checkout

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
	"github.com/agentfix/agentfix/internal/engine"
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

// continues reports whether w is the earlier task again, perhaps with an answer added to its prompt.
func (w savedWork) continues(earlier savedWork) bool {
	if w.Checkout != earlier.Checkout || w.InPlace != earlier.InPlace || w.Base != earlier.Base || w.Issue != earlier.Issue {
		return false
	}
	return w.Issue != "" || w.Workflow == earlier.Workflow && strings.HasPrefix(w.Prompt, earlier.Prompt)
}

func newSavedWork(root string, inPlace bool, job engine.Job) savedWork {
	work := savedWork{Checkout: root, InPlace: inPlace, Base: job.BaseBranch, Workflow: job.Task.Workflow, Prompt: job.Task.Instructions}
	if issue := job.Task.Issue; issue != nil {
		work.Issue = issue.URL
	}
	return work
}

// patchStore keeps the changes that were not delivered, in the data directory.
type patchStore struct {
	dir, runID string
	mirror     *git.Repo
	notes      *notes
	// superseded are the records of earlier runs' saved work on the same task.
	superseded []string
}

// resume starts the job from the newest edits that a run on the same task left undelivered.
func (s *patchStore) resume(ctx context.Context, this savedWork, job *engine.Job) {
	var newest savedWork
	var patchFile string
	entries, _ := os.ReadDir(s.dir) // There is none until a patch is saved.
	for _, entry := range entries {
		record := filepath.Join(s.dir, entry.Name())
		stem, ok := strings.CutSuffix(record, ".json")
		if !ok {
			continue
		}
		var work savedWork
		data, _ := os.ReadFile(record)
		if json.Unmarshal(data, &work) == nil && this.continues(work) {
			s.superseded = append(s.superseded, record)
			if work.When.After(newest.When) {
				newest, patchFile = work, stem+".patch"
			}
		}
	}
	patch, err := os.ReadFile(patchFile)
	if err != nil {
		return // There is no such work, or its owner has deleted it.
	}
	job.Task.Earlier = newest.Turns
	moved, err := reapply(ctx, s.mirror, job.Head, patch, newest.Copies)
	head, _ := s.mirror.Tree(ctx, job.Head) // It was read a moment ago.
	if err != nil || moved.Tree == head {
		s.notes.add("The edits saved in %s are applied already, or no longer fit, so the work starts without them.", patchFile)
		return
	}
	job.Start, job.Conflicts, job.Unfinished = moved.Tree, moved.Conflicts, true
	s.notes.add("The work starts from the edits saved in %s. To start afresh, delete that file.", patchFile)
	s.notes.addDropped(moved)
}

// reapply makes saved edits again on the commit head, less the copies of files that head no longer has.
func reapply(ctx context.Context, mirror *git.Repo, head string, patch []byte, copies map[string]string) (git.Moved, error) {
	moved, err := mirror.Reapply(ctx, "", patch, head)
	if err != nil {
		return moved, err
	}
	files, err := mirror.Files(ctx, head)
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
	moved.Tree, err = mirror.Overlay(ctx, moved.Tree, head, moved.Dropped)
	return moved, err
}

// save keeps the result's edits, byte for byte, as a patch on the commit head.
func (s *patchStore) save(ctx context.Context, head string, result *task.Result) error {
	if result.WithheldPatch != "" {
		file, err := s.writeFile(s.runID+"-protected.patch", func(out io.Writer) error {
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
	tree, err := s.mirror.Tree(ctx, head)
	if err != nil || tree == result.Edits() {
		return err
	}
	result.PatchFile, err = s.writeFile(s.runID+".patch", func(out io.Writer) error { return s.mirror.StreamPatch(ctx, out, tree, result.Edits()) })
	return err
}

// writeFile replaces a file in one step, so that a failure leaves the last version whole.
func (s *patchStore) writeFile(name string, write func(io.Writer) error) (string, error) {
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(s.dir, "new-")
	if err != nil {
		return "", err
	}
	if err = errors.Join(write(file), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return path, nil
}

// offerToResume leaves a result's undelivered patch for the next run, in place of any that this run began with.
func (s *patchStore) offerToResume(ctx context.Context, work savedWork, job engine.Job, result *task.Result) {
	if result.PatchFile != "" {
		work.When = time.Now()
		work.Turns = append(slices.Clip(job.Task.Earlier), task.EarlierTurn{Asked: work.Prompt, Outcome: result.Outcome, Summary: result.Summary})
		var err error
		if work.Copies, err = s.mirror.Copies(ctx, job.Head, result.Edits()); err == nil {
			_, err = s.writeFile(s.runID+".json", func(out io.Writer) error { return json.NewEncoder(out).Encode(work) })
		}
		if err != nil {
			result.Notes = append(result.Notes, fmt.Sprintf("The next run will not find the saved patch by itself: %v.", err))
			return
		}
		result.Notes = append(result.Notes, "To go on from the saved patch, run the same command again, with any answer or hint at the end of --prompt.")
	}
	if result.Edits() != "" {
		for _, record := range s.superseded {
			_ = os.Remove(record) // One that stays only offers its patch once more.
		}
	}
}
