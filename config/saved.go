package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
)

// SavedFile is the file in the data directory that holds what first-time setup found out.
const SavedFile = "setup.json"

// Saved is what first-time setup found out.
type Saved struct {
	// GitHub supplies the App's credentials, and the server that they belong to.
	GitHub    GitHub
	PublicURL string
	// Key is the key of Provider. It may be empty.
	Provider, Key string
}

// HasApp reports whether any part of an App is set.
func (g GitHub) HasApp() bool {
	return g.AppID != 0 || g.PrivateKey+g.WebhookSecret+g.ClientID+g.ClientSecret != ""
}

// Save writes the file whole or not at all, for its owner alone. It never replaces one, which would lose an App's key.
func (s Saved) Save(dataDir string) error {
	values := map[string]string{
		"GITHUB_APP_ID":          strconv.FormatInt(s.GitHub.AppID, 10),
		"GITHUB_APP_PRIVATE_KEY": s.GitHub.PrivateKey,
		"GITHUB_WEBHOOK_SECRET":  s.GitHub.WebhookSecret,
		"GITHUB_CLIENT_ID":       s.GitHub.ClientID,
		"GITHUB_CLIENT_SECRET":   s.GitHub.ClientSecret,
		"GITHUB_SERVER_URL":      s.GitHub.ServerURL,
		"AGENTFIX_PUBLIC_URL":    s.PublicURL,
	}
	if p, _ := new(Models).provider(s.Provider); p.TakesKey() {
		values[p.KeyVariable] = s.Key
	}
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	file, err := newPrivateFile(dataDir)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	if err := errors.Join(encoder.Encode(values), file.Sync(), file.Close(), CanSave(dataDir)); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(dataDir, SavedFile))
}

// CanSave reports what would keep [Saved.Save] from working.
func CanSave(dataDir string) error {
	path := filepath.Join(dataDir, SavedFile)
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already: remove it to set up another App", path)
	}
	file, err := newPrivateFile(dataDir)
	if err != nil {
		return fmt.Errorf("%w; set AGENTFIX_DATA_DIR to a directory that this user can write", err)
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

func newPrivateFile(dataDir string) (*os.File, error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dataDir, SavedFile+".*")
}

// fillSaved gives the variables that are still unset the values that setup saved.
func (vs *variables) fillSaved(dataDir string) error {
	dataDir, err := absolutePath(dataDir)
	if err != nil {
		return nil //nolint:nilerr // Load reports the directory itself.
	}
	path := filepath.Join(dataDir, SavedFile)
	text, err := readFileText(path)
	if isAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	var values map[string]string
	if json.Unmarshal([]byte(text), &values) != nil { // The library's error could quote a secret.
		return fmt.Errorf(`%s must be one JSON object of "NAME": "value" pairs: repair it, or remove it to set up again`, path)
	}
	vs.fill(values)
	return nil
}
