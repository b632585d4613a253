package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatSetupSavedComesAfterTheEnvironmentAndTheFile(t *testing.T) {
	dir := t.TempDir()
	saved := Saved{GitHub: GitHub{AppID: 7, WebhookSecret: "saved", ClientID: "saved", ClientSecret: "saved"}}
	if err := saved.Save(dir); err != nil {
		t.Fatal(err)
	}
	envFile := filepath.Join(t.TempDir(), "env")
	if err := os.WriteFile(envFile, []byte("GITHUB_CLIENT_ID=file\nGITHUB_WEBHOOK_SECRET=file\nAGENTFIX_DATA_DIR="+dir), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AGENTFIX_DATA_DIR", "")
	t.Setenv("GITHUB_WEBHOOK_SECRET", "environment")
	s, err := Load(LoadOptions{EnvFile: envFile})
	if g := s.GitHub; err != nil || g.AppID != 7 || g.WebhookSecret != "environment" || g.ClientID != "file" || g.ClientSecret != "saved" {
		t.Errorf("loaded %+v (%v)", g, err)
	}

	if err := os.WriteFile(filepath.Join(dir, SavedFile), []byte(`{"GITHUB_WEBHOOK_SECRET": hush`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(LoadOptions{EnvFile: envFile}); err == nil || !strings.Contains(err.Error(), SavedFile) || strings.Contains(err.Error(), "hush") {
		t.Errorf("a damaged file should be named and not quoted: %v", err)
	}
}
