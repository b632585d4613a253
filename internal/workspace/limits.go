package workspace

import (
	"fmt"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/markup"
)

// Limits on one change. Those on a file and on the repository are package git's.
const (
	maxChangedFiles = 20_000
	maxChangeSize   = 256 << 20
	// maxListingSize bounds the names of all changed and new files, junk included.
	maxListingSize = 128 << 20
	// largeFileSize is the size above which a new file has to be code or a fixture.
	largeFileSize = 5 << 20
)

const removeRemedy = "Delete what is not meant to be committed, or add it to `.gitignore`."

func tooManyFiles() *task.Problem {
	return &task.Problem{Reason: fmt.Sprintf("The change touches more than %d files, which is the limit.", maxChangedFiles), Remedy: removeRemedy}
}

func changeTooLarge() *task.Problem {
	return &task.Problem{Reason: fmt.Sprintf("The changed files hold more than %d MiB, which is the limit.", maxChangeSize>>20), Remedy: removeRemedy}
}

func fileTooLarge(path string) *task.Problem {
	return &task.Problem{
		Reason: fmt.Sprintf("%s is larger than %d MiB, which is the limit for a file.", markup.Code(path), git.MaxFileSize>>20),
		Remedy: "Make it smaller, or have the test generate it.",
	}
}
