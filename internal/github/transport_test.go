package github

import (
	"bytes"
	"net/url"
	"testing"

	"pgregory.net/rapid"
)

func TestCacheStaysWithinItsSizeAndNeverServesAReplacedAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const limit = 20
		cache, latest := newBoundedCache(limit), map[string][]byte{}
		keys := rapid.SampledFrom([]string{"a", "b", "c", "d"})
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				key, answer := keys.Draw(t, "key"), rapid.SliceOfN(rapid.Byte(), 1, limit+5).Draw(t, "answer")
				cache.Set(key, answer)
				latest[key] = answer
				if _, kept := cache.Get(key); kept != (len(answer) <= limit) {
					t.Fatalf("an answer of %d bytes: kept is %t", len(answer), kept)
				}
			},
			"delete": func(t *rapid.T) {
				key := keys.Draw(t, "key")
				cache.Delete(key)
				delete(latest, key)
			},
			"": func(t *rapid.T) {
				size := 0
				for _, key := range cache.entries.Keys() {
					answer, _ := cache.Get(key)
					if size += len(answer); size > limit || !bytes.Equal(answer, latest[key]) {
						t.Fatalf("%s holds %v, want %v; the size is %d", key, answer, latest[key], size)
					}
				}
			},
		})
	})
}

// This test only judges URLs; it requests none.
func TestOnlyGitHubsAttachmentsCountAsSuch(t *testing.T) {
	for raw, want := range map[string]bool{
		"https://git.example/user-attachments/assets/1b2c":              true,
		"https://git.example/owner/name/assets/12/1b2c":                 true,
		"https://git.example/storage/user/3/files/1b2c":                 true,
		"https://user-images.githubusercontent.com/1/a.png":             true,
		"https://private-user-images.githubusercontent.com/1/a?jwt=x":   true,
		"https://git.example/api/v3/user":                               false,
		"https://git.example/user-attachments/assets/../../api/v3/user": false,
		"https://git.example/user-attachments/assets/%2e%2e/%2e%2e/api": false,
		"https://git.example:8443/user-attachments/assets/1":            false,
		"http://git.example/user-attachments/assets/1":                  false,
		"http://user-images.githubusercontent.com/1/a.png":              false,
		"https://user-images.githubusercontent.com.other.example/a":     false,
		"https://user-images.githubusercontent.com@other.example/a":     false,
		"https://other.example/user-attachments/assets/1":               false,
		"/user-attachments/assets/1":                                    false,
	} {
		u, err := url.Parse(raw)
		if err != nil {
			t.Fatal(err)
		}
		if got := isAttachment("https://git.example", u); got != want {
			t.Errorf("%s: got %t, want %t", raw, got, want)
		}
	}
}
