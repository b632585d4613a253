package workspace

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

// Memo is a small record about a repository, which no sandbox sees. It is swept and purged as the repository's builds are.
type Memo struct{ dir string }

// Memo returns the record that has this name, for the repository with this key and this kind of sandbox.
func (m *Manager) Memo(key string, name ...string) Memo {
	return Memo{m.data.path(environmentsDir, digest(key)+"-"+digest(m.engine.Name(), digest(name...)), "memo")}
}

// Lock waits until nobody else has the memo.
func (m Memo) Lock(ctx context.Context) (unlock func(), err error) {
	return hold(ctx, m.dir, exclusive)
}

// Read returns nil if nothing was written, or it has expired.
func (m Memo) Read() []byte {
	if state, ok := loadState[build](m.dir); !ok || time.Now().After(state.Expires) {
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(m.dir, "data")) // The janitor may just have taken it.
	return data
}

// Write stores data for a time. Hold the lock meanwhile.
func (m Memo) Write(data []byte, lifetime time.Duration) error {
	if err := os.WriteFile(filepath.Join(m.dir, "data"), data, 0o600); err != nil {
		return err
	}
	return saveState(m.dir, build{Expires: time.Now().Add(lifetime)})
}

// SetupInputs digests all in the base that decides what the source's setup installs.
func (s Source) SetupInputs(ctx context.Context) (string, error) {
	files, err := s.Repo.Files(ctx, s.Base)
	if err != nil {
		return "", err
	}
	defer files.Close()
	return setupInputs(files, s.Plan)
}
